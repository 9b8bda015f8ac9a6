-- From a request's arrival until it is handed to a backend: routing, filters, its body and
-- admission. It stays compiled by the rules in phases.lua.
local Attempts = require("fairkeel.balancer.attempts")
local Exchange = require("fairkeel.edge.exchange")
local admission = require("fairkeel.edge.admission")
local answer = require("fairkeel.edge.answer")
local body = require("fairkeel.edge.body")
local client = require("fairkeel.edge.client")
local errors = require("fairkeel.edge.errors")
local judge = require("fairkeel.edge.verdicts").judge
local keys = require("fairkeel.routing.keys")
local new_id = require("fairkeel.edge.request_id")
local normalise = require("fairkeel.routing.path").normalise
local platform = require("fairkeel.edge.platform")
local transport = require("fairkeel.edge.transport")
local view = require("fairkeel.edge.request").view

local clock, request_key = platform.clock, platform.request_key
local var, variable = ngx.var, platform.variable

local COLON = (":"):byte()
local TOO_LARGE = 413

---How far a request's body is from being known to fit: nginx holds it to the proxy's own limit
---only while it is nil.
---@alias fairkeel.BodyState nil|"large"|"read"

local M = {}

---Makes the Host header that goes upstream agree with the host that is routed on. They differ
---when the request line has a host of its own, or there is no header.
---@param host string
local function settle_host(host)
    local header = variable("http_host")
    if header == host and host ~= "" then
        return
    end
    local name = header and header:byte(#host + 1) == COLON and header:sub(1, #host) or header
    if host == "" or not name or name:lower() ~= host then
        var.fairkeel_host = host ~= "" and host or "localhost"
    end
end

---A request that is routed again passes the same filters only once.
---@param worker fairkeel.Worker
---@param key number
---@param route fairkeel.Route
---@param host string
---@param path string
---@param forward? string
---@return fairkeel.Exchange? exchange
---@return integer? status If a filter answers.
local function filter(worker, key, route, host, path, forward)
    local exchange, chain = worker.exchanges[key], route.chain
    if exchange and exchange:stands_for(route, path) and not exchange.is_refused then
        return exchange
    elseif exchange then
        worker.exchanges[key] = nil
        exchange:undo()
        settle_host(host)
    end
    if not chain then
        return nil
    elseif chain.fault then
        worker.faults:note_fault("route " .. route.host .. route.path, chain.fault)
    end
    local charged = exchange and exchange.charged
    exchange = Exchange.new(worker, route, host, path, forward)
    exchange.charged = charged
    worker.exchanges[key], exchange.is_refused = exchange, true
    local status = chain:run("request", exchange)
    exchange.is_refused = status ~= nil
    return exchange, status
end

---@param worker fairkeel.Worker
---@param attempts fairkeel.Attempts
---@param policy fairkeel.Policy
---@param host string
---@param path string
---@return boolean has_passed If not, it must be routed again, and keeps a pass that still applies.
local function pass_policy(worker, attempts, policy, host, path)
    local catalog, backend = worker.catalog, attempts.backend
    local router, rules = catalog.router, catalog.rules
    -- A slow upload must hold no seat, and an unread body would hide a hang-up.
    -- A gRPC stream may never end.
    if body.may_exist() and not (attempts.is_streamed or transport.is_grpc(backend)) then
        ngx.req.read_body()
    end
    if catalog.router == router and catalog.rules == rules then
        admission.admit(worker, attempts, policy, view(host, path))
    end
    -- Either step may have outlasted what it was routed by.
    if catalog.router ~= router or catalog.rules ~= rules then
        return false
    end
    admission.confine(attempts, policy)
    local since, is_open, refusal = attempts.pass.arrived_at, backend.picker ~= nil, nil
    if is_open and attempts.seating then
        is_open, refusal = admission.seat(worker, attempts, since)
    end
    if not is_open then
        answer.exit(worker, refusal or ngx.HTTP_SERVICE_UNAVAILABLE)
    elseif clock() > since and variable("https") == "on" and client.has_left() then
        attempts:withdraw()
        ngx.exit(client.CLOSED_REQUEST)
    end
    return true
end

---Returns only if the body is within its limit, or will be held to it as it is proxied.
---@param worker fairkeel.Worker
---@param backend fairkeel.Backend
---@param exchange? fairkeel.Exchange
---@param state fairkeel.BodyState
---@return boolean has_read It may have waited for that.
local function limit_body(worker, backend, exchange, state)
    local options = worker.options
    local limit = exchange and exchange.max_body_size or options.max_body_size
    if state and body.exceeds(limit) then
        answer.exit(worker, TOO_LARGE)
    end
    local is_unlimited_stream = limit == 0 and exchange and exchange.streams_request
    if state or limit == options.max_body_size or is_unlimited_stream then
        return false
    elseif not body.is_open_ended() or transport.is_grpc(backend) then
        return false
    elseif not body.is_read_in_place(options, limit) then
        ngx.exec(body.reader_for(limit))
    end
    ngx.req.read_body()
    if body.exceeds(limit) then
        answer.exit(worker, TOO_LARGE)
    end
    return true
end

---Returns only if the request is to be proxied as `location /` does it.
---@param worker fairkeel.Worker
---@param path? string
---@param forward? string
---@param body_state fairkeel.BodyState
local function serve(worker, path, forward, body_state)
    if worker.has_left then
        worker:come_back()
    end
    -- After an internal redirect, the attempt that led to it is still open.
    local key = request_key()
    local earlier = worker.requests[key]
    if earlier then
        earlier:close()
        judge(earlier)
        transport.undo(earlier)
    end
    if not path then
        return ngx.exit(ngx.HTTP_BAD_REQUEST)
    end
    local catalog, host = worker.catalog, variable("host")
    local router = catalog.router
    if not router then
        return ngx.exit(ngx.HTTP_SERVICE_UNAVAILABLE)
    end
    local route = router:match(host, path)
    if not route then
        return ngx.exit(ngx.HTTP_NOT_FOUND)
    elseif worker.options.keeps_routes then
        worker.routes[key] = route
    end
    settle_host(host)
    local name, target, exchange = route.backend, forward, nil
    if route.chain or worker.exchanges[key] then
        local status
        exchange, status = filter(worker, key, route, host, path, forward)
        if status then
            return answer.exit(worker, status)
        elseif catalog.router ~= router then -- A filter has waited.
            return serve(worker, path, forward, body_state)
        elseif exchange then
            name, target = exchange.backend, exchange.target
        end
    end
    local backend = catalog.backends[name]
    if worker.options.log_backend then
        var.fairkeel_backend = backend.name
    end
    if body_state or not backend.picker then
        worker.routes[key] = route
    end
    if not backend.picker then
        return answer.exit(worker, ngx.HTTP_SERVICE_UNAVAILABLE)
    end
    if (exchange or body_state) and limit_body(worker, backend, exchange, body_state) then
        if catalog.router ~= router or catalog.backends[name] ~= backend then
            return serve(worker, path, forward, "read")
        end
    end
    if target then
        var.fairkeel_uri = target
    end
    local attempts =
        Attempts.new(backend, backend.hash_by and keys.read(backend.hash_by, var, path))
    attempts.pass, worker.requests[key] = earlier and earlier.pass, attempts
    if exchange then
        exchange.attempts, attempts.exchange = attempts, exchange
        attempts.is_streamed = exchange.streams_request
            and body_state ~= "read"
            and body.may_exist()
        route.chain:run("attempt", exchange)
    end
    local policy, spec = catalog.rules.by_backend[backend.name], backend.spec
    if policy then
        if not pass_policy(worker, attempts, policy, host, path) then
            return serve(worker, path, forward, body_state)
        end
        spec = backend.spec
    elseif not spec.protocol and worker.pools:is_sharded(backend) and not body.may_exist() then
        -- The block follows from the pick. An upload picks later, or it would count as load.
        local peer = attempts:next(clock())
        if peer then
            attempts.is_prepared, var.fairkeel_upstream = true, worker.pools:shard_of(peer)
        end
    end
    if exchange or spec.protocol or spec.retry.on5xx then
        return transport.direct(worker, attempts, target)
    end
end

---@param worker fairkeel.Worker
function M.begin(worker)
    if worker.options.draws_ids then
        var.fairkeel_new_id = new_id()
    end
    local path, forward = normalise(variable("request_uri"))
    if path and ngx.req.is_internal() and path ~= variable("uri") then
        path, forward = variable("uri"), ""
    end
    return serve(worker, path, forward)
end

---For a location that cannot proxy.
---@param worker fairkeel.Worker
---@param path? string
---@param forward? string
---@param body_state fairkeel.BodyState
local function serve_elsewhere(worker, path, forward, body_state)
    serve(worker, path, forward, body_state)
    worker.requests[request_key()].location = transport.USUAL_LOCATION
    return ngx.exec(transport.USUAL_LOCATION)
end

---For a request whose announced length may be above the proxy's own limit.
---@param worker fairkeel.Worker
function M.begin_large(worker)
    local path, forward = normalise(variable("request_uri"))
    return serve_elsewhere(worker, path, forward, "large")
end

---Reads a body under its location's limit, and goes on from where the request left off.
---@param worker fairkeel.Worker
function M.upload(worker)
    ngx.req.read_body()
    local exchange = worker.exchanges[request_key()]
    if exchange.replacement then
        return errors.on_error(worker)
    end
    return serve_elsewhere(worker, exchange.path, exchange.forward, "read")
end

return M
