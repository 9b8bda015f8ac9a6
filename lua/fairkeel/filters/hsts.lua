-- Tells browsers to come back over https only. They ignore that over plain HTTP.

local M = {}

---@param self {header: string}
---@param exchange fairkeel.Exchange
function M.response(self, exchange)
    if exchange:scheme() == "https" then
        exchange:set_response_header("Strict-Transport-Security", self.header)
    end
end

return M
