-- One backend in several workers of one proxy, with requests that land on any of them.
-- An endpoint is named by its port, which is its place in the weights.
local Attempts = require("fairkeel.balancer.attempts")
local Machine = require("support.machine")
local pool = require("support.pool")

local Crew = {}
Crew.__index = Crew

-- `weights` may be a number of equal endpoints.
function Crew.new(weights, settings, size)
    if type(weights) == "number" then
        local count = weights
        weights = {}
        for port = 1, count do
            weights[port] = 1
        end
    end
    local self = setmetatable({ machine = Machine.new({ ttl_s = 1e9 }), workers = {} }, Crew)
    self:pass(1000)
    for i = 1, size or 1 do
        self.workers[i], self.loads = pool(weights, settings, self.machine)
    end
    return self
end

function Crew:pass(seconds)
    self.machine.now = self.machine.now + seconds
end

-- Ports that `weights` leaves out are removed.
function Crew:reweigh(weights)
    local endpoints = {}
    for port = 1, table.maxn(weights) do
        local weight = weights[port]
        endpoints[#endpoints + 1] = weight and { host = "10.0.0.1", port = port, weight = weight }
    end
    for _, backend in ipairs(self.workers) do
        backend.spec.endpoints = endpoints
        backend:configure(backend.spec, {})
    end
end

-- Opens a request, and returns it and its endpoint.
function Crew:open(key)
    local attempts = Attempts.new(self.workers[math.random(#self.workers)], key)
    local peer = attempts:next(self.machine.now)
    return attempts, peer and peer.port
end

function Crew:hold(count, key)
    local held = {}
    for i = 1, count do
        held[i] = self:open(key)
    end
    return held
end

-- Opens a request to this endpoint, passing over the others with no verdict.
function Crew:open_to(wanted)
    for _ = 1, 1000 do
        local attempts, port = self:open()
        if port == wanted then
            return attempts
        end
        attempts:close()
    end
    error("no request reaches endpoint " .. wanted)
end

function Crew.finish(attempts, verdict, latency_s)
    attempts:close()
    attempts:judge(verdict, latency_s)
end

function Crew:answer(port, verdict, times)
    for _ = 1, times or 1 do
        self.finish(self:open_to(port), verdict)
    end
end

-- Sends requests one after another, and counts them by endpoint. `reply(port)` gives the verdict
-- and the latency; by default all is well.
function Crew:send(count, reply, gap_s)
    local seen = {}
    for _, endpoint in ipairs(self.workers[1].endpoints) do
        seen[endpoint.peer.port] = 0
    end
    for _ = 1, count do
        local attempts, port = self:open()
        local verdict, latency_s = "good", 0.02
        if reply then
            verdict, latency_s = reply(port)
        end
        seen[port] = seen[port] + 1
        self:pass(gap_s or 0)
        self.finish(attempts, verdict, latency_s)
    end
    return seen
end

-- The endpoints that are out for this reason, on which all workers must agree.
function Crew:out(reason)
    local agreed
    for _, backend in ipairs(self.workers) do
        backend:review(self.machine.now)
        local ports = {}
        for _, endpoint in ipairs(backend.endpoints) do
            ports[#ports + 1] = endpoint.out == reason and endpoint.peer.port or nil
        end
        assert(table.concat(agreed or ports, " ") == table.concat(ports, " "), "workers disagree")
        agreed = ports
    end
    return agreed
end

return Crew
