-- Picks the least peak latency times (count + 1) / weight. Latency is the time to the response's
-- headers, as this worker has seen it: it jumps up to a slow answer, and sinks with time.
local Search = require("fairkeel.balancer.search")

local DECAY_S = 10
-- nginx measures whole milliseconds.
local LEAST_LATENCY_S = 0.001
local FAILURE_COST = 10
local TYPICAL_GAIN = 0.05

---@class fairkeel.Ewma: fairkeel.Picker
---@field private backend fairkeel.Backend
---@field private search fairkeel.Search
---@field private typical_s? number Of the whole pool; it stands in for an unmeasured endpoint.
---@field private now number
local Ewma = {}
Ewma.__index = Ewma

---@param endpoints fairkeel.Endpoint[]
---@param backend fairkeel.Backend
---@return fairkeel.Ewma
function Ewma.new(endpoints, backend)
    local sum_s, measured = 0, 0
    for _, endpoint in ipairs(endpoints) do
        if endpoint.latency_s then
            sum_s, measured = sum_s + endpoint.latency_s, measured + 1
        end
    end
    local typical_s = measured > 0 and sum_s / measured or nil
    local self = setmetatable({ backend = backend, typical_s = typical_s, now = 0 }, Ewma)
    self.search = Search.new(endpoints, self, backend.random, 0)
    return self
end

---@param endpoint fairkeel.Endpoint
---@return number
function Ewma:score(endpoint)
    local score, latency_s = self.backend:score(endpoint), endpoint.latency_s
    if not latency_s then
        latency_s = self.typical_s or LEAST_LATENCY_S
    elseif score * endpoint.weight < 2 then
        -- Only an idle endpoint is forgiven: one that hangs must not grow cheaper as it does.
        latency_s = latency_s * math.exp((endpoint.measured_at - self.now) / DECAY_S)
    end
    return math.max(latency_s, LEAST_LATENCY_S) * score
end

---@param tried? fairkeel.Tried
---@return fairkeel.Endpoint?
function Ewma:pick(tried)
    self.now = self.backend.clock()
    return self.search:pick(tried)
end

---@param endpoint fairkeel.Endpoint
---@param verdict fairkeel.Verdict
---@param latency_s? number Nil for a stream, whose headers say nothing of its work.
function Ewma:observe(endpoint, verdict, latency_s)
    if not latency_s then
        return
    end
    local now, typical_s = self.backend.clock(), self.typical_s or latency_s
    local peak_s = endpoint.latency_s or typical_s
    if verdict == "good" then
        self.typical_s = typical_s + (latency_s - typical_s) * TYPICAL_GAIN
        local kept = endpoint.latency_s and math.exp((endpoint.measured_at - now) / DECAY_S) or 0
        peak_s = peak_s * kept + latency_s * (1 - kept)
    elseif verdict == "failed" then
        peak_s = math.max(peak_s, FAILURE_COST * math.max(typical_s, LEAST_LATENCY_S))
    elseif not endpoint.latency_s or latency_s <= peak_s then
        return
    end
    endpoint.latency_s, endpoint.measured_at = math.max(peak_s, latency_s), now
end

return Ewma
