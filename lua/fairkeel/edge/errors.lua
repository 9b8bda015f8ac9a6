-- What follows an error: another round of attempts, a route's error page, or nginx's plain one.
local Attempts = require("fairkeel.balancer.attempts")
local admission = require("fairkeel.edge.admission")
local answer = require("fairkeel.edge.answer")
local body = require("fairkeel.edge.body")
local keys = require("fairkeel.routing.keys")
local platform = require("fairkeel.edge.platform")
local transport = require("fairkeel.edge.transport")
local verdicts = require("fairkeel.edge.verdicts")
local view = require("fairkeel.edge.request").view

local clock, request_key, variable = platform.clock, platform.request_key, platform.variable

-- nginx allows ten internal redirects. Going round again takes two, as does reaching a named
-- location at worst; the final error takes one, or three with a page.
local MOST_ROUNDS, MOST_ROUNDS_ELSEWHERE, MOST_ROUNDS_WITH_PAGES = 4, 3, 2

---@class fairkeel.Exchange
---@field pass? fairkeel.Pass What it held before its answer was replaced, for the access log.

local M = {}

---@param status integer
local function plain_page(status)
    -- To nginx these are orders, such as to close the connection with no answer.
    if status == 408 or status == 444 or status >= 494 and status <= 499 then
        ngx.status, ngx.header.content_length = status, 0
        ngx.send_headers()
        return ngx.exit(ngx.HTTP_OK)
    end
    return ngx.exit(status)
end

---@param worker fairkeel.Worker
---@param attempts fairkeel.Attempts
local function release(worker, attempts)
    local pass = attempts.pass
    if attempts.is_prepared then
        attempts:withdraw()
    end
    attempts:close()
    if pass then
        attempts.pass = nil
        worker.usher:leave(pass)
    end
    if attempts.unjudged then
        verdicts.judge(attempts)
    end
end

---@param worker fairkeel.Worker
---@param name? string
---@return fairkeel.Backend? backend If it can be asked for a page.
local function page_backend(worker, name)
    local backend = name and worker.catalog.backends[name]
    if backend and transport.is_grpc(backend) then
        local message = "it speaks gRPC, so it cannot serve errorPages; plain pages are sent"
        worker.faults:note_fault("backend " .. name, message)
    elseif backend and backend.picker and transport.can_reach(worker, backend.spec) then
        return backend
    end
    return nil
end

---It must not yield for a backend's answer: nginx drops the request unless the page's upstream
---has begun by the time that the header filter returns.
---@param worker fairkeel.Worker
---@param exchange fairkeel.Exchange
---@param replacement fairkeel.Replacement
local function replace(worker, exchange, replacement)
    local key, status = request_key(), replacement.status
    exchange.pass = exchange.pass or exchange.attempts and exchange.attempts.pass
    if worker.requests[key] then
        release(worker, worker.requests[key])
    end
    local backend = not replacement.is_asked and page_backend(worker, replacement.pages.backend)
    if not backend then
        return plain_page(status)
    end
    -- proxy_pass would wait for a chunked body that has been discarded, so a little is read.
    local is_chunked = variable("http_transfer_encoding") and not variable("content_length")
    if is_chunked and not replacement.is_cut then
        replacement.is_cut = true
        return ngx.exec(body.reader_for(1))
    end
    replacement.is_asked = true
    ngx.req.discard_body()
    if exchange.is_refused then
        exchange.route.chain:run("disown", exchange)
    end
    replacement.pages:describe(exchange, status)
    local hash_by, policy = backend.hash_by, worker.catalog.rules.by_backend[backend.name]
    local attempts = Attempts.new(backend, hash_by and keys.read(hash_by, ngx.var, exchange.path))
    worker.requests[key] = attempts
    if policy and not admission.admit_now(worker, attempts, policy, view(exchange.host, "/")) then
        release(worker, attempts)
        return plain_page(status)
    end
    exchange:restore_host()
    ngx.status = ngx.HTTP_OK -- Or the error's status would stand for the page's.
    return transport.fetch_page(worker, attempts)
end

---@param worker fairkeel.Worker
---@param exchange? fairkeel.Exchange
---@param status integer
local function finish(worker, exchange, status)
    answer.mark(worker, exchange, status)
    if exchange and exchange.replacement then
        return replace(worker, exchange, exchange.replacement)
    end
    return ngx.exit(status)
end

---For the header filter, once a page is on its way.
---@param worker fairkeel.Worker
---@param exchange fairkeel.Exchange
---@param replacement fairkeel.Replacement
function M.on_page(worker, exchange, replacement)
    replacement.pages.restore(exchange, replacement.headers)
    local attempts = worker.requests[request_key()]
    -- The log phase waits for the rest of a refused body, for up to 30 s.
    if attempts and (variable("content_length") or variable("http_transfer_encoding")) then
        release(worker, attempts)
    end
end

---@param attempts fairkeel.Attempts
---@return boolean
local function may_go_again(attempts)
    local exchange = attempts.exchange
    local most = exchange and exchange.route.chain.states.errorPages and MOST_ROUNDS_WITH_PAGES
        or attempts.location and MOST_ROUNDS_ELSEWHERE
        or MOST_ROUNDS
    -- nginx cannot take up a body again that it has begun to pass on.
    return attempts.is_full == true
        and (attempts.rounds or 0) < most
        and not (attempts.is_grpc or attempts.is_streamed)
end

---The balancer can neither wait nor choose a status, so when it declines, nginx says 502. This
---restores the last attempt's status, or goes round again once a full backend has room.
---@param worker fairkeel.Worker
---@param location string A named one that proxies as `location /` does, and has no `access()`.
function M.bad_gateway(worker, location)
    local key = request_key()
    local attempts = worker.requests[key]
    if attempts and may_go_again(attempts) then
        local is_open, refusal = admission.seat(worker, attempts, clock())
        if refusal then
            return finish(worker, worker.exchanges[key], refusal)
        elseif is_open then
            attempts.rounds, ngx.status = (attempts.rounds or 0) + 1, ngx.HTTP_OK
            return ngx.exec(attempts.location or location)
        end
    end
    local status = attempts and attempts.failed_with or ngx.HTTP_BAD_GATEWAY
    return finish(worker, worker.exchanges[key], status)
end

---Where nginx.conf sends nginx's own errors, and answers that are marked for replacing.
---@param worker fairkeel.Worker
function M.on_error(worker)
    local exchange, status = worker.exchanges[request_key()], ngx.status
    if status == ngx.HTTP_BAD_GATEWAY and not (exchange and exchange.replacement) then
        return M.bad_gateway(worker, transport.USUAL_LOCATION)
    end
    return finish(worker, exchange, status)
end

return M
