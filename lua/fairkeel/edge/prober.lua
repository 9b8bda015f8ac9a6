-- Sends the leader's health probes.
local Checks = require("fairkeel.health.checks")
local Pools = require("fairkeel.balancer.pools")
local clock = require("fairkeel.edge.platform").clock

-- nginx runs at most 256 timers at once.
local MOST_PROBES = 128
local REQUEST = "GET %s HTTP/1.1\r\nHost: %s\r\nUser-Agent: fairkeel-health-check\r\n"
    .. "Connection: close\r\n\r\n"
local MOST_BYTES_READ = 16384

---@class fairkeel.Prober: fairkeel.Duty
---@field private catalog fairkeel.Catalog
---@field private checks fairkeel.Checks
---@field private running integer
---@field private stopped boolean
local Prober = {}
Prober.__index = Prober

---@param catalog fairkeel.Catalog
---@return fairkeel.Prober
function Prober.new(catalog)
    local checks = Checks.new(math.random)
    return setmetatable(
        { catalog = catalog, checks = checks, running = 0, stopped = false },
        Prober
    )
end

---@param socket table
---@param check fairkeel.Check
---@return string? fault
local function probe(socket, check)
    local spec, endpoint = check.spec, check.endpoint
    local peer, deadline = endpoint.peer, clock() + spec.timeout
    local function step(method, ...)
        socket:settimeout(math.max(1, (deadline - clock()) * 1000))
        return socket[method](socket, ...)
    end
    local host = spec.host or endpoint.name and endpoint.name .. ":" .. peer.port or peer.address
    local result, err = step("connect", peer.host, peer.port)
    if result and check.backend.spec.protocol == "https" then
        local name = check.backend.spec.server_name or endpoint.name
        result, err = step("sslhandshake", false, name and Pools.server_name(name))
    end
    if result then
        result, err = step("send", REQUEST:format(spec.path, host))
    end
    if result then
        result, err = step("receive", #"HTTP/1.1 200")
    end
    if not result then
        return err
    end
    -- Closing with the answer unread would reset the connection, which servers log.
    -- A socket's timeout starts again with every byte, so only the deadline ends a slow body.
    local left = MOST_BYTES_READ
    while left > 0 and clock() < deadline do
        local piece = step("receiveany", left)
        left = piece and left - #piece or 0
    end
    local status = result:match("^HTTP/1%.%d (%d%d%d)")
    if not status then
        return "the answer is not HTTP"
    end
    return not status:find("^[23]") and "status " .. status or nil
end

---Also when premature: a draining worker may go on leading, and every check must come back.
---@private
---@param self fairkeel.Prober
---@param check fairkeel.Check
function Prober.run(_, self, check)
    local socket = ngx.socket.tcp()
    local _, fault = pcall(probe, socket, check)
    socket:close()
    self.running = self.running - 1
    if not self.stopped then
        self.checks:record(check, fault, clock())
    end
end

function Prober:tick()
    local now = clock()
    self.checks:follow(self.catalog.backends, now)
    for _, check in ipairs(self.checks:take_due(MOST_PROBES - self.running, now)) do
        if ngx.timer.at(0, Prober.run, self, check) then
            self.running = self.running + 1
        else
            check.due_at = now
        end
    end
end

function Prober:stop()
    self.stopped = true
end

return Prober
