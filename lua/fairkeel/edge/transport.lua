-- The way to a backend, where that is not plain HTTP from `location /`. What nginx cannot set for
-- one request has a named location for each combination; runtime/locations.py names them alike.
local Pools = require("fairkeel.balancer.pools")
local answer = require("fairkeel.edge.answer")
local decode = require("fairkeel.routing.path").decode

local var, PROTOCOLS = ngx.var, Pools.PROTOCOLS

local PLAIN = "http://fairkeel"
local NO_VARIABLE = "its backends get 503, as nginx.conf has no $%s; "
    .. "add the lines for HTTPS and gRPC from docs/extension.md"
local UNDECLARED = "routes that set it get 503, as nginx.conf lacks it; see docs/extension.md"
local NO_LOCATIONS = "what has it gets 503, as nginx.conf lacks Fairkeel's named locations; "
    .. "see docs/extension.md"
local NO_AUTHORITIES = "its backends get 503, as this proxy has nothing to verify them by; "
    .. "start it with --backend-ca FILE"

---@class fairkeel.Attempts
---@field location? string The named one that it is proxied from.
---@field is_streamed? boolean Its body, if it has one, is passed on as it comes.
---@field is_verified? boolean

local M = { USUAL_LOCATION = "@fairkeel_http" }

---@param backend fairkeel.Backend
---@return boolean
function M.is_grpc(backend)
    local protocol = backend.spec.protocol
    return protocol ~= nil and PROTOCOLS[protocol].is_grpc
end

---@param options fairkeel.Options
---@param spec fairkeel.BackendSpec
---@param exchange? fairkeel.Exchange
---@return string? subject What this nginx.conf cannot do for the request.
---@return string? message
local function find_lack(options, spec, exchange)
    local protocol = spec.protocol
    if exchange and exchange.lacks then
        return "$" .. exchange.lacks, UNDECLARED
    elseif protocol then
        local variable = PROTOCOLS[protocol].is_grpc and "fairkeel_grpc" or "fairkeel_upstream"
        if not var[variable] then
            return "protocol " .. protocol, NO_VARIABLE:format(variable)
        elseif PROTOCOLS[protocol].has_tls and not var.fairkeel_ssl_name then
            return "protocol " .. protocol, NO_VARIABLE:format("fairkeel_ssl_name")
        end
    end
    if options.named_locations then
        return spec.verify and not options.verifies_backends and "tls.verify" or nil, NO_AUTHORITIES
    end
    local field = spec.verify and "tls.verify"
        or spec.retry.on5xx and "retry.on5xx"
        or exchange and exchange.route.chain.states.buffering and "buffering"
        or exchange and exchange.route.chain.states.errorPages and "errorPages"
    return field or nil, NO_LOCATIONS
end

---If not, the log and /status say why.
---@param worker fairkeel.Worker
---@param spec fairkeel.BackendSpec
---@param exchange? fairkeel.Exchange
---@return boolean
function M.can_reach(worker, spec, exchange)
    local subject, message = find_lack(worker.options, spec, exchange)
    if subject and message then
        worker.faults:note_fault(subject, message)
    end
    return not subject
end

---grpc_pass takes no path, so the request's own is changed. nginx escapes it again.
---@param target string
local function retarget(target)
    local query_at = target:find("?", 1, true) or #target + 1
    ngx.req.set_uri(decode(target:sub(1, query_at - 1)), false, true)
    ngx.req.set_uri_args(target:sub(query_at + 1))
end

---@param attempts fairkeel.Attempts
---@return string? location Nil if `location /` will do.
local function location_for(attempts)
    local exchange, verified = attempts.exchange, attempts.is_verified and "_verified" or ""
    if attempts.is_grpc then
        return "@fairkeel_grpc" .. verified
    end
    local is_unlimited = exchange and exchange.max_body_size == 0
    local traits = (attempts.is_streamed and (is_unlimited and "_unlimited" or "_streamed") or "")
        .. (exchange and exchange.buffers_response and "_buffered" or "")
        .. (attempts.backend.spec.retry.on5xx and "_5xx" or "")
        .. verified
    return traits ~= "" and M.USUAL_LOCATION .. traits or nil
end

---@param worker fairkeel.Worker
---@param attempts fairkeel.Attempts
local function choose_pool(worker, attempts)
    local backend = attempts.backend
    attempts.upstream, attempts.is_grpc = worker.pools:url_for(backend.spec), M.is_grpc(backend)
    attempts.is_verified = backend.spec.verify
    var[attempts.is_grpc and "fairkeel_grpc" or "fairkeel_upstream"] = attempts.upstream or PLAIN
end

---Returns only if the request is to be proxied as `location /` does it.
---@param worker fairkeel.Worker
---@param attempts fairkeel.Attempts
---@param forward? string What replaces the client's target; empty after an internal redirect.
function M.direct(worker, attempts, forward)
    local spec = attempts.backend.spec
    if not M.can_reach(worker, spec, attempts.exchange) then
        attempts:withdraw()
        return answer.exit(worker, ngx.HTTP_SERVICE_UNAVAILABLE)
    elseif spec.protocol then
        choose_pool(worker, attempts)
    end
    if attempts.is_grpc and forward and forward ~= "" then
        retarget(forward)
    end
    attempts.location = location_for(attempts)
    if attempts.location then
        return ngx.exec(attempts.location)
    end
end

---@param worker fairkeel.Worker
---@param attempts fairkeel.Attempts To the backend with a route's error pages.
function M.fetch_page(worker, attempts)
    choose_pool(worker, attempts)
    return ngx.exec(attempts.is_verified and "@fairkeel_page_verified" or "@fairkeel_page")
end

---Variables outlast an internal redirect, which may lead to a plain backend.
---@param earlier fairkeel.Attempts
function M.undo(earlier)
    if earlier.upstream and not earlier.is_grpc then
        var.fairkeel_upstream = PLAIN
    end
end

---The location and the upstream block cannot change any more, but the backend may have.
---@param worker fairkeel.Worker
---@param attempts fairkeel.Attempts
---@return boolean
function M.still_fits(worker, attempts)
    local spec = attempts.backend.spec
    return attempts.upstream == worker.pools:url_for(spec) and attempts.is_verified == spec.verify
end

---@param attempts fairkeel.Attempts With an attempt open.
function M.name_server(attempts)
    local spec = attempts.backend.spec
    if PROTOCOLS[spec.protocol].has_tls then
        var.fairkeel_ssl_name = spec.server_name or Pools.server_name(attempts.endpoint.name)
    end
end

return M
