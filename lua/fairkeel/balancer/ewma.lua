-- Picks the least peak latency times (count + 1) / weight. Latency is the time to the response's
-- headers, as this worker has seen it: it jumps up to a slow answer, and sinks with time.
local Search = require("fairkeel.balancer.search")

local exp, max, min = math.exp, math.max, math.min

local DECAY_S = 10
-- nginx measures whole milliseconds.
local LEAST_LATENCY_S = 0.001
local FAILURE_COST = 10
local TYPICAL_GAIN = 0.05
-- An endpoint that is never measured never has a slow answer. So after this many attempts
-- without a measurement, it is charged with the others' answers.
local MOST_UNPROVEN = 10
-- Between an idle endpoint's (count + 1) and a busy one's, clear of rounding.
local BUSY_FROM = 1.9

---@class fairkeel.Ewma: fairkeel.Picker, fairkeel.Scorer
---@field private backend fairkeel.Backend
---@field private search fairkeel.Search
---@field private typical_s? number The mean peak at good answers; it stands in for a missing one.
---@field private latest_s? number Of the latest good answer.
---@field private now number
local Ewma = {}
Ewma.__index = Ewma

---@param endpoints fairkeel.Endpoint[]
---@param backend fairkeel.Backend
---@return fairkeel.Ewma
function Ewma.new(endpoints, backend)
    local now = backend.clock()
    for _, endpoint in ipairs(endpoints) do
        endpoint.measured_at = endpoint.measured_at or now
    end
    -- Not the mean of the endpoints' figures: failures are priced by it, and would compound.
    local before = backend.picker --[[@as fairkeel.Ewma?]]
    local typical_s = before and before.typical_s
    local self = setmetatable({ backend = backend, typical_s = typical_s, now = now }, Ewma)
    self.search = Search.new(endpoints, self, backend.random, 0)
    return self
end

---@param endpoint fairkeel.Endpoint
---@return number
function Ewma:score(endpoint)
    local score, typical_s = self.backend:score(endpoint), self.typical_s or 0
    local peak_s = endpoint.latency_s or typical_s
    local latency_s = peak_s * exp((endpoint.measured_at - self.now) / DECAY_S)
    if score * endpoint.weight >= BUSY_FROM then
        -- Time makes a busy endpoint ordinary, never attractive: it may be hanging.
        latency_s = max(latency_s, min(peak_s, typical_s))
    end
    return max(latency_s, LEAST_LATENCY_S) * score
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
    local now, typical_s, peak_s = self.backend.clock(), self.typical_s, endpoint.latency_s
    local kept = peak_s and exp((endpoint.measured_at - now) / DECAY_S) or 0
    local faded_s, waited_s = (peak_s or 0) * kept, latency_s or 0
    endpoint.measured_at, endpoint.unproven = now, (endpoint.unproven or 0) + 1
    if verdict == "good" and latency_s then
        peak_s = max(faded_s + latency_s * (1 - kept), latency_s)
        -- Bounded by a real latency, since the peak may hold the price of a failure.
        local sample_s = min(peak_s, FAILURE_COST * max(latency_s, LEAST_LATENCY_S))
        self.typical_s = typical_s and typical_s + (sample_s - typical_s) * TYPICAL_GAIN or sample_s
        self.latest_s, endpoint.unproven = latency_s, 0
    elseif verdict == "failed" then
        peak_s = max(faded_s, waited_s, FAILURE_COST * max(typical_s or waited_s, LEAST_LATENCY_S))
    elseif peak_s or typical_s then
        -- A 4xx, a stream or a hang-up can show that it is slow, but not that it is fast.
        local lent_s = endpoint.unproven > MOST_UNPROVEN and self.latest_s or 0
        peak_s = max(faded_s + (typical_s or 0) * (1 - kept), waited_s, lent_s)
    end
    endpoint.latency_s = peak_s
end

return Ewma
