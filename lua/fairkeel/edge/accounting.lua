-- Counts a request that has ended. It stays compiled by the rules in phases.lua.
local get_request = require("resty.core.base").get_request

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

---@param worker fairkeel.Worker
---@param key number
---@param attempts? fairkeel.Attempts
---@param exchange? fairkeel.Exchange
function M.record(worker, key, attempts, exchange)
    local route, meter = worker.routes[key], worker.meter
    if route then
        worker.routes[key] = nil
    end
    if exchange then
        attempts = exchange.attempts
    end
    if not meter then
        return
    end
    local request = get_request()
    local status = C.ngx_http_lua_ffi_get_resp_status(request)
    local time_s = C.ngx_http_lua_ffi_now() - C.ngx_http_lua_ffi_req_start_time(request)
    local time_ms = math.max(math.floor(time_s * 1000 + 0.5), 0)
    meter:request(
        backend_of(attempts, exchange, route),
        status,
        time_ms,
        attempts and attempts.made or 0
    )
    if worker.has_left then
        worker:come_back()
    end
end

return M
