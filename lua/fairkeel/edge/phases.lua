-- The request path after access.lua. It stays compiled only without closures, without short loops
-- (it recurses instead), and without tail calls of built-in functions: LuaJIT gives up on those.
local accounting = require("fairkeel.edge.accounting")
local admission = require("fairkeel.edge.admission")
local answer = require("fairkeel.edge.answer")
local balancer = require("ngx.balancer")
local errors = require("fairkeel.edge.errors")
local platform = require("fairkeel.edge.platform")
local transport = require("fairkeel.edge.transport")
local verdicts = require("fairkeel.edge.verdicts")

local clock, request_key, judge = platform.clock, platform.request_key, verdicts.judge

-- From the balancer this gives 502; stock nginx turns any HTTP status there into 500.
local NGX_BUSY = -3

local M = {}

---@param worker fairkeel.Worker
function M.balance(worker)
    local attempts = worker.requests[request_key()]
    if not attempts then
        error("fairkeel: balance() ran for a request that did not pass access()")
    end
    local is_retry = attempts.made > 0 and not attempts.is_prepared
    if is_retry then
        verdicts.note_failure(attempts)
    end
    local fits = transport.still_fits(worker, attempts)
    if not (fits and (attempts.is_prepared or attempts:next(clock()))) then
        return ngx.exit(NGX_BUSY)
    end
    attempts.is_prepared, attempts.failed_with = nil, nil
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

---@param worker fairkeel.Worker
function M.response(worker)
    local key = request_key()
    local attempts, exchange = worker.requests[key], worker.exchanges[key]
    local replacement = exchange and exchange.replacement
    if attempts and attempts.unjudged then
        judge(attempts, replacement and replacement.status)
    end
    if attempts and attempts.pass then
        admission.on_response(worker, attempts, attempts.pass)
    end
    if not exchange then
        return
    elseif replacement then
        errors.on_page(worker, exchange, replacement)
    elseif attempts and answer.mark(worker, exchange, ngx.status) then
        -- nginx closes the connection after an exit from here. With this status it says so.
        return ngx.exit(ngx.HTTP_INTERNAL_SERVER_ERROR)
    end
    local status = exchange.route.chain:run("response", exchange)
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
    accounting.record(worker, key, attempts, exchange)
    if attempts then
        attempts:recycle()
    end
end

return M
