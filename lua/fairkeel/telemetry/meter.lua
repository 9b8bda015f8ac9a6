-- What a worker counts for /metrics.
local Histogram = require("fairkeel.telemetry.histogram")
local NginxMetrics = require("fairkeel.telemetry.nginx_metrics")
local Tallies = require("fairkeel.telemetry.tallies")

local TIME = Histogram.new(
    { 5, 10, 25, 50, 100, 250, 500, 1000, 2500, 5000, 10000, 30000, 60000, 300000 },
    1000
)
local SWITCHING_PROTOCOLS = 101

---@class fairkeel.Meter
---@field backends fairkeel.Tallies A series for each status, and "time", "retries" and "ejections".
---@field policies fairkeel.Tallies A series of waits for each level.
---@field nginx? fairkeel.NginxMetrics
local Meter = { TIME = TIME }
Meter.__index = Meter

---@param dict fairkeel.Dict
---@param locks fairkeel.Dict
---@param controller? fairkeel.Controller With it, ingress-nginx's metrics are kept too.
---@return fairkeel.Meter
function Meter.new(dict, locks, controller)
    return setmetatable({
        backends = Tallies.new("backend", dict, locks),
        policies = Tallies.new("policy", dict, locks),
        nginx = controller and NginxMetrics.new(Tallies.new("route", dict, locks), controller),
    }, Meter)
end

---@param backend string
---@param status integer
---@param time_ms number
---@param attempts integer
function Meter:request(backend, status, time_ms, attempts)
    local backends = self.backends
    backends:add(backend, status, 1)
    if attempts > 1 then
        backends:add(backend, "retries", attempts - 1)
    end
    if status ~= SWITCHING_PROTOCOLS then
        TIME:observe(backends:numbers(backend, "time", TIME.last), time_ms)
    end
end

---@param backend string
function Meter:ejection(backend)
    self.backends:add(backend, "ejections", 1)
end

---@param policy string
---@param level string
---@param time_s number
function Meter:wait(policy, level, time_s)
    TIME:observe(self.policies:numbers(policy, level, TIME.last), math.floor(time_s * 1000 + 0.5))
end

---@param catalog fairkeel.Catalog
---@param now number
---@param is_urgent? boolean
---@return boolean is_done
---@return boolean? is_full Whether series have been lost since the last call.
function Meter:flush(catalog, now, is_urgent)
    local is_done, is_full = true, nil
    ---@type table<fairkeel.Tallies, table>
    local kinds = { [self.backends] = catalog.backends, [self.policies] = catalog.rules.policies }
    local nginx = self.nginx
    -- Only when due, since listing the subjects of many new routes takes a while.
    if nginx and (is_urgent or nginx.tallies:is_due(now)) then
        kinds[nginx.tallies] = nginx:subjects(catalog)
    end
    for tallies, subjects in pairs(kinds) do
        if is_urgent or tallies:is_due(now) then
            tallies:keep_only(subjects)
            is_done = tallies:flush(now) and is_done
            is_full, tallies.is_full = is_full or tallies.is_full, nil
        end
    end
    return is_done, is_full
end

return Meter
