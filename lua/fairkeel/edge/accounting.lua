-- Counts and logs a request that has ended. It stays compiled by the rules in phases.lua.
local get_request = require("resty.core.base").get_request
local platform = require("fairkeel.edge.platform")

local clock, variable = platform.clock, platform.variable

-- What ngx.status, ngx.now and ngx.req.start_time call. Those end in tail calls of built-ins.
local C = require("ffi").C ---@type any

local M = {}

---@param attempts? fairkeel.Attempts
---@param exchange? fairkeel.Exchange
---@param route? fairkeel.Route
---@return string backend Never that of an error page; "" if the request did not get that far.
local function backend_of(attempts, exchange, route)
    if exchange then
        return not exchange.is_refused and exchange.backend or ""
    end
    return attempts and attempts.backend.name or route and route.backend or ""
end

---@param pass? fairkeel.Pass
---@return number? seconds
local function wait_of(pass)
    -- The bell is still there if the client hung up in the queue.
    return pass and (pass.bell and clock() - pass.arrived_at or pass.waited_s or 0)
end

---@param worker fairkeel.Worker
---@param key number
---@param attempts? fairkeel.Attempts
---@param exchange? fairkeel.Exchange
function M.record(worker, key, attempts, exchange)
    local route, meter, format = worker.routes[key], worker.meter, worker.options.log_format
    if route then
        worker.routes[key] = nil
    end
    if not (meter or format) then
        return
    elseif exchange then
        attempts = exchange.attempts
    end
    local request, is_canary = get_request(), exchange and exchange.is_canary
    local backend, made = backend_of(attempts, exchange, route), attempts and attempts.made or 0
    local status = C.ngx_http_lua_ffi_get_resp_status(request)
    local time_s = C.ngx_http_lua_ffi_now() - C.ngx_http_lua_ffi_req_start_time(request)
    local time_ms = math.max(math.floor(time_s * 1000 + 0.5), 0)
    if format then
        local pass = exchange and exchange.pass or attempts and attempts.pass
        ngx.var.fairkeel_log = format({
            status = status,
            time_ms = time_ms,
            backend = backend,
            attempts = made,
            route = route,
            is_canary = is_canary,
            pass = pass,
            waited_s = wait_of(pass),
        }, variable)
    end
    if not meter then
        return
    end
    meter:request(backend, status, time_ms, made)
    if route and meter.nginx then
        meter.nginx:request(route, is_canary, status, time_ms, variable)
    end
    if worker.has_left then
        worker:come_back()
    end
end

return M
