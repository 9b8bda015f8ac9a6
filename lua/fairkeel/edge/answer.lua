-- Ends a request with the proxy's own answer, which its route may have a page for.
local request_key = require("fairkeel.edge.platform").request_key

-- nginx.conf sends this status to `on_error`.
local TO_ERROR_LOCATION = 418

---An answer that is being replaced by a page.
---@class fairkeel.Replacement
---@field status integer
---@field pages fairkeel.ErrorPages
---@field headers table<string, string|string[]> What the page keeps of it.
---@field is_cut? boolean Its request's body has been read as far as it will be.
---@field is_asked? boolean The backend with the pages has had its turn.

---@class fairkeel.Exchange
---@field replacement? fairkeel.Replacement

local M = {}

---Marks an answer for replacing, if its route wants that. A page itself never is.
---@param worker fairkeel.Worker
---@param exchange? fairkeel.Exchange
---@param status integer
---@return boolean is_marked
function M.mark(worker, exchange, status)
    local pages = exchange and not exchange.replacement and exchange.route.chain.states.errorPages
    if not (exchange and pages and pages:covers(exchange, status)) then
        return false
    elseif
        not worker.options.named_locations or exchange.attempts and exchange.attempts.is_grpc
    then
        return false
    end
    exchange.replacement = { status = status, pages = pages, headers = pages.carried(exchange) }
    return true
end

---@param worker fairkeel.Worker
---@param status integer
function M.exit(worker, status)
    local is_marked = M.mark(worker, worker.exchanges[request_key()], status)
    return ngx.exit(is_marked and TO_ERROR_LOCATION or status)
end

return M
