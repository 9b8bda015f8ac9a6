-- The way to a backend that speaks HTTPS or gRPC. A plain one needs none of this.
local Pools = require("fairkeel.balancer.pools")

local var, PROTOCOLS = ngx.var, Pools.PROTOCOLS

local PLAIN = "http://fairkeel"
local GRPC_LOCATION = "@fairkeel_grpc"
local LACK_SHOWN_FOR_S = 60

local M = {}

---@param backend fairkeel.Backend
---@return boolean
function M.is_grpc(backend)
    local protocol = backend.spec.protocol
    return protocol ~= nil and PROTOCOLS[protocol].is_grpc
end

---@param worker fairkeel.Worker
---@param protocol string
---@param variable string
local function refuse(worker, protocol, variable)
    local message = "its backends get 503, as nginx.conf has no $%s; "
        .. "add the lines for HTTPS and gRPC from docs/extension.md"
    worker.faults:set("protocol " .. protocol, message:format(variable), LACK_SHOWN_FOR_S)
    return ngx.exit(ngx.HTTP_SERVICE_UNAVAILABLE)
end

---Ends the access phase.
---@param worker fairkeel.Worker
---@param attempts fairkeel.Attempts
---@param forward? string What replaces the client's target; empty after an internal redirect.
function M.direct(worker, attempts, forward)
    local spec = attempts.backend.spec
    local protocol = spec.protocol
    if not protocol then
        return
    end
    local is_grpc = PROTOCOLS[protocol].is_grpc
    local variable = is_grpc and "fairkeel_grpc" or "fairkeel_upstream"
    if not var[variable] then
        return refuse(worker, protocol, variable)
    elseif PROTOCOLS[protocol].has_tls and not var.fairkeel_ssl_name then
        return refuse(worker, protocol, "fairkeel_ssl_name")
    elseif is_grpc and forward and forward ~= "" then
        -- grpc_pass would send the client's path, which is not the one that was routed on.
        return ngx.exit(ngx.HTTP_BAD_REQUEST)
    end
    attempts.upstream, attempts.is_grpc = worker.pools:url_for(spec), is_grpc
    var[variable] = attempts.upstream
    if is_grpc then
        return ngx.exec(GRPC_LOCATION)
    end
end

---Variables outlast an internal redirect, which may lead to a plain backend.
---@param earlier fairkeel.Attempts
function M.undo(earlier)
    if earlier.upstream and not earlier.is_grpc then
        var.fairkeel_upstream = PLAIN
    end
end

---@param attempts fairkeel.Attempts With an attempt open.
function M.name_server(attempts)
    if PROTOCOLS[attempts.backend.spec.protocol].has_tls then
        var.fairkeel_ssl_name = Pools.server_name(attempts.endpoint.name)
    end
end

return M
