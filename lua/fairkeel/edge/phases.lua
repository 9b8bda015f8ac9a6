-- The request path. A request's state is found through an nginx variable, because an internal
-- redirect empties ngx.ctx. Nothing here makes a closure, which would end a JIT trace.
local Attempts = require("fairkeel.balancer.attempts")
local balancer = require("ngx.balancer")
local clock = require("fairkeel.edge.platform").clock
local normalise = require("fairkeel.routing.path").normalise

local var = ngx.var

-- From the balancer this gives 502; stock nginx turns any HTTP status there into 500.
local NGX_BUSY = -3

local M = {}

local last_id = 0

---Makes the Host header that goes upstream agree with the host that is routed on. They differ
---when the request line has a host of its own, or there is no header.
---@param host string
local function settle_host(host)
    local header = var.http_host
    if not header or header:sub(1, #host):lower() ~= host then
        ngx.req.set_header("Host", host ~= "" and host or "localhost")
    end
end

---@param worker fairkeel.Worker
function M.access(worker)
    if worker.has_left then
        worker:come_back()
    end
    local path, forward = normalise(var.request_uri)
    if ngx.req.is_internal() then
        M.log(worker)
        if path and path ~= var.uri then
            path, forward = var.uri, ""
        end
    end
    if not path then
        return ngx.exit(ngx.HTTP_BAD_REQUEST)
    end
    local catalog, host = worker.catalog, var.host
    if not catalog.router then
        return ngx.exit(ngx.HTTP_SERVICE_UNAVAILABLE)
    end
    local route = catalog.router:match(host, path)
    if not route then
        return ngx.exit(ngx.HTTP_NOT_FOUND)
    end
    local backend = catalog.backends[route.backend]
    if worker.options.log_backend then
        var.fairkeel_backend = backend.name
    end
    if not backend.picker then
        return ngx.exit(ngx.HTTP_SERVICE_UNAVAILABLE)
    end
    settle_host(host)
    if forward then
        var.fairkeel_uri = forward
    end
    last_id = last_id % 2 ^ 40 + 1
    var.fairkeel_request = last_id
    worker.requests[last_id] = Attempts.new(backend)
end

---@param attempts fairkeel.Attempts
---@return boolean timed_out
local function note_failure(attempts)
    local _, status = balancer.get_last_failure()
    local sent = tonumber(var.upstream_bytes_sent:match("(%d+), %d+$")) or 0
    attempts:fail(status == ngx.HTTP_BAD_GATEWAY and sent > 0)
    return status == ngx.HTTP_GATEWAY_TIMEOUT
end

---@param worker fairkeel.Worker
function M.balance(worker)
    local attempts = worker.requests[tonumber(var.fairkeel_request)]
    if not attempts then
        error("fairkeel: balance() ran for a request that did not pass access()")
    end
    local timed_out = attempts.made > 0 and note_failure(attempts)
    local peer = attempts:next(clock())
    if not peer then
        if timed_out then
            var.fairkeel_timed_out = 1
        end
        return ngx.exit(NGX_BUSY)
    end
    if attempts.made == 1 then
        local timeouts = attempts.backend.spec.timeouts
        balancer.set_timeouts(timeouts.connect, timeouts.send, timeouts.read)
    end
    assert(balancer.set_current_peer(peer.host, peer.port))
    if attempts:has_spare() then
        balancer.set_more_tries(1)
    end
end

---@param worker fairkeel.Worker
function M.log(worker)
    local id = tonumber(var.fairkeel_request)
    local attempts = worker.requests[id]
    -- A subrequest shares its parent's variables.
    if id and attempts and not ngx.is_subrequest then
        worker.requests[id] = nil
        attempts:close()
    end
end

return M
