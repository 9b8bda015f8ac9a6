-- The request path. It stays compiled only without closures, without short loops (it recurses
-- instead), and without tail calls of built-in functions: LuaJIT gives up on each of those.
local Attempts = require("fairkeel.balancer.attempts")
local Exchange = require("fairkeel.edge.exchange")
local Outliers = require("fairkeel.health.outliers")
local admission = require("fairkeel.edge.admission")
local balancer = require("ngx.balancer")
local client = require("fairkeel.edge.client")
local keys = require("fairkeel.routing.keys")
local normalise = require("fairkeel.routing.path").normalise
local platform = require("fairkeel.edge.platform")
local transport = require("fairkeel.edge.transport")
local view = require("fairkeel.edge.request").view

local clock, request_key = platform.clock, platform.request_key
local var, variable = ngx.var, platform.variable

-- From the balancer this gives 502; stock nginx turns any HTTP status there into 500.
local NGX_BUSY = -3
-- nginx allows ten internal redirects, and going round again takes two.
local MOST_ROUNDS = 4
local CLOSED_SHOWN_FOR_S = 60
local COLON = (":"):byte()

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

---@param status? integer
---@return number? latency_s Nil for a stream. Without an answer, how long the client waited.
local function latency_of(attempts, status)
    if not status then
        return clock() - attempts.opened_at
    end
    if status == 101 or admission.is_event_stream() then
        return nil
    end
    local seconds = variable("upstream_header_time"):match("[%d.]+$")
    return tonumber(seconds or variable("upstream_response_time"):match("[%d.]+$"))
end

---@param attempts fairkeel.Attempts
local function judge(attempts)
    -- Not ngx.status, which an error page may have replaced.
    local status = tonumber((variable("upstream_status") or ""):sub(-3)) --[[@as integer?]]
    local picker = attempts.backend.picker
    local verdict = attempts.is_grpc
            and Outliers.verdict_on_grpc(status, variable("upstream_http_grpc_status"))
        or Outliers.verdict_on(status)
    attempts:judge(verdict, picker and picker.observe and latency_of(attempts, status))
end

---In HTTP/2 no header need announce one.
---@return any
local function may_have_body()
    return variable("content_length")
        or variable("http_transfer_encoding")
        or variable("server_protocol") ~= "HTTP/1.1"
end

---@param worker fairkeel.Worker
---@param attempts fairkeel.Attempts
---@param policy fairkeel.Policy
---@param host string
---@param path string
---@param forward? string
local function pass_policy(worker, attempts, policy, host, path, forward)
    local catalog, backend = worker.catalog, attempts.backend
    local router, rules = catalog.router, catalog.rules
    -- A slow upload must hold no seat, and an unread body would hide a hang-up.
    -- A gRPC stream may never end.
    if may_have_body() and not transport.is_grpc(backend) then
        ngx.req.read_body()
    end
    if catalog.router == router and catalog.rules == rules then
        admission.admit(worker, attempts, policy, view(host, path))
    end
    -- Either step may have outlasted what it was routed by. It keeps a pass that still applies.
    if catalog.router ~= router or catalog.rules ~= rules then
        return M.access(worker)
    end
    admission.confine(attempts, policy)
    local since = attempts.pass.arrived_at
    if not backend.picker or attempts.seating and not admission.seat(worker, attempts, since) then
        return ngx.exit(ngx.HTTP_SERVICE_UNAVAILABLE)
    end
    if clock() > since and variable("https") == "on" and client.has_left() then
        attempts:withdraw()
        return ngx.exit(client.CLOSED_REQUEST)
    end
    return transport.direct(worker, attempts, forward)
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
        worker.faults:set("route " .. route.host .. route.path, chain.fault, CLOSED_SHOWN_FOR_S)
    end
    exchange = Exchange.new(worker, route, host, path, forward)
    worker.exchanges[key], exchange.is_refused = exchange, true
    local status = chain:run("request", exchange)
    exchange.is_refused = status ~= nil
    return exchange, status
end

---@param worker fairkeel.Worker
function M.access(worker)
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
    local path, forward = normalise(variable("request_uri"))
    if path and ngx.req.is_internal() and path ~= variable("uri") then
        path, forward = variable("uri"), ""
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
    end
    settle_host(host)
    local name, exchange, status = route.backend, nil, nil
    if route.chain or worker.exchanges[key] then
        exchange, status = filter(worker, key, route, host, path, forward)
        if status then
            return ngx.exit(status)
        elseif catalog.router ~= router then -- A filter has waited.
            return M.access(worker)
        elseif exchange then
            name, forward = exchange.backend, exchange.target
        end
    end
    local backend = catalog.backends[name]
    if worker.options.log_backend then
        var.fairkeel_backend = backend.name
    end
    if not backend.picker then
        return ngx.exit(ngx.HTTP_SERVICE_UNAVAILABLE)
    end
    if forward then
        var.fairkeel_uri = forward
    end
    local attempts =
        Attempts.new(backend, backend.hash_by and keys.read(backend.hash_by, var, path))
    attempts.pass, worker.requests[key] = earlier and earlier.pass, attempts
    if exchange then
        exchange.attempts, attempts.exchange = attempts, exchange
        route.chain:run("attempt", exchange)
    end
    local policy = catalog.rules.by_backend[backend.name]
    if policy then
        return pass_policy(worker, attempts, policy, host, path, forward)
    elseif backend.spec.protocol then
        return transport.direct(worker, attempts, forward)
    elseif worker.pools:is_sharded(backend) and not may_have_body() then
        -- The block follows from the pick. An upload picks later, or it would count as load.
        local peer = attempts:next(clock())
        if peer then
            attempts.is_prepared, var.fairkeel_upstream = true, worker.pools:shard_of(peer)
        end
    end
end

---@param attempts fairkeel.Attempts
local function note_failure(attempts)
    local _, status = balancer.get_last_failure()
    local sent = tonumber(variable("upstream_bytes_sent"):match("(%d+)%D*$")) or 0
    attempts.timed_out = status == ngx.HTTP_GATEWAY_TIMEOUT
    attempts:fail(status == ngx.HTTP_BAD_GATEWAY and sent > 0)
end

---@param worker fairkeel.Worker
function M.balance(worker)
    local attempts = worker.requests[request_key()]
    if not attempts then
        error("fairkeel: balance() ran for a request that did not pass access()")
    end
    local is_retry = attempts.made > 0 and not attempts.is_prepared
    if is_retry then
        note_failure(attempts)
    end
    -- The upstream block cannot change any more, but the backend's protocol may have.
    local fits = attempts.upstream == worker.pools:url_for(attempts.backend.spec)
    if not (fits and (attempts.is_prepared or attempts:next(clock()))) then
        return ngx.exit(NGX_BUSY)
    end
    attempts.is_prepared, attempts.timed_out = nil, nil
    if not is_retry then
        local timeouts = attempts.backend.spec.timeouts
        balancer.set_timeouts(timeouts.connect, timeouts.send, timeouts.read)
    end
    local peer = attempts.endpoint.peer
    assert(balancer.set_current_peer(peer.host, peer.port))
    if attempts.upstream then
        transport.name_server(attempts)
    end
    if attempts:has_spare() then
        balancer.set_more_tries(1)
    end
end

---The balancer can neither wait nor choose a status, so when it declines, nginx says 502. This
---makes that a 504 after a timeout, or goes round again once a full backend has room.
---@param worker fairkeel.Worker
---@param location string A named one that proxies to Fairkeel's upstream, and has no `access()`.
function M.bad_gateway(worker, location)
    local attempts = worker.requests[request_key()]
    local goes_again = attempts and attempts.is_full and (attempts.rounds or 0) < MOST_ROUNDS
    -- A gRPC call's body is a stream, which nginx cannot take up again.
    if goes_again and not attempts.is_grpc and admission.seat(worker, attempts, clock()) then
        attempts.rounds = (attempts.rounds or 0) + 1
        return ngx.exec(location)
    end
    return ngx.exit(
        attempts and attempts.timed_out and ngx.HTTP_GATEWAY_TIMEOUT or ngx.HTTP_BAD_GATEWAY
    )
end

---@param worker fairkeel.Worker
function M.response(worker)
    local key = request_key()
    local attempts, exchange = worker.requests[key], worker.exchanges[key]
    if attempts and attempts.unjudged then
        judge(attempts)
    end
    if attempts and attempts.pass then
        admission.on_response(worker, attempts, attempts.pass)
    end
    local status = exchange and exchange.route.chain:run("response", exchange)
    if status then
        return ngx.exit(status)
    end
end

---@param worker fairkeel.Worker
function M.log(worker)
    local key = request_key()
    local attempts, exchange = worker.requests[key], worker.exchanges[key]
    -- What is held goes first, since an error would skip the rest.
    if exchange then
        worker.exchanges[key] = nil
    end
    if attempts then
        worker.requests[key] = nil
        attempts:close()
    end
    if attempts and attempts.pass then
        worker.usher:leave(attempts.pass)
    end
    if exchange then
        exchange.route.chain:run("finish", exchange)
    end
    if attempts and attempts.unjudged then
        judge(attempts)
    end
end

return M
