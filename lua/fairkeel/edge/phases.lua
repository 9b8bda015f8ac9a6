-- The request path. Nothing here makes a closure, which would end a JIT trace.
local Attempts = require("fairkeel.balancer.attempts")
local balancer = require("ngx.balancer")
local keys = require("fairkeel.routing.keys")
local normalise = require("fairkeel.routing.path").normalise
local platform = require("fairkeel.edge.platform")
local verdict_on = require("fairkeel.health.outliers").verdict_on

local clock, request_key, var = platform.clock, platform.request_key, ngx.var

-- From the balancer this gives 502; stock nginx turns any HTTP status there into 500.
local NGX_BUSY = -3
local COLON = (":"):byte()

local M = {}

---Makes the Host header that goes upstream agree with the host that is routed on. They differ
---when the request line has a host of its own, or there is no header.
---@param host string
local function settle_host(host)
    local header = var.http_host
    if header == host and host ~= "" then
        return
    end
    local name = header and header:byte(#host + 1) == COLON and header:sub(1, #host) or header
    if host == "" or not name or name:lower() ~= host then
        var.fairkeel_host = host ~= "" and host or "localhost"
    end
end

---@param worker fairkeel.Worker
function M.access(worker)
    if worker.has_left then
        worker:come_back()
    end
    -- After an internal redirect, the attempt that led to it is still open.
    M.log(worker)
    local path, forward = normalise(var.request_uri)
    if path and ngx.req.is_internal() and path ~= var.uri then
        path, forward = var.uri, ""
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
    local key = backend.hash_by and keys.read(backend.hash_by, var, path)
    worker.requests[request_key()] = Attempts.new(backend, key)
end

---@param attempts fairkeel.Attempts
---@return boolean timed_out
local function note_failure(attempts)
    local _, status = balancer.get_last_failure()
    local sent = tonumber(var.upstream_bytes_sent:match("(%d+)%D*$")) or 0
    attempts:fail(status == ngx.HTTP_BAD_GATEWAY and sent > 0)
    return status == ngx.HTTP_GATEWAY_TIMEOUT
end

---@param worker fairkeel.Worker
function M.balance(worker)
    local attempts = worker.requests[request_key()]
    if not attempts then
        error("fairkeel: balance() ran for a request that did not pass access()")
    end
    local timed_out = attempts.made > 0 and note_failure(attempts)
    local peer = attempts:next(clock())
    if not peer then
        if timed_out and var.fairkeel_timed_out then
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

---@param attempts fairkeel.Attempts
---@param status? integer
---@return number? latency_s Nil for a stream. Without an answer, how long the client waited.
local function latency_of(attempts, status)
    if not status then
        return clock() - attempts.opened_at
    end
    local kind = var.upstream_http_content_type or ""
    if status == 101 or kind:lower():find("text/event-stream", 1, true) then
        return nil
    end
    local seconds = var.upstream_header_time:match("[%d.]+$")
    return tonumber(seconds or var.upstream_response_time:match("[%d.]+$"))
end

---@param attempts fairkeel.Attempts
local function judge(attempts)
    -- Not ngx.status, which an error page may have replaced.
    local status = tonumber((var.upstream_status or ""):sub(-3)) --[[@as integer?]]
    local picker = attempts.backend.picker
    attempts:judge(verdict_on(status), picker and picker.observe and latency_of(attempts, status))
end

---@param worker fairkeel.Worker
function M.response(worker)
    local attempts = worker.requests[request_key()]
    if attempts and attempts.unjudged then
        judge(attempts)
    end
end

---@param worker fairkeel.Worker
function M.log(worker)
    local key = request_key()
    local attempts = worker.requests[key]
    if attempts then
        worker.requests[key] = nil
        attempts:close()
        if attempts.unjudged then
            judge(attempts)
        end
    end
end

return M
