-- Sends plain requests to the same URL over https.
local find, sub = string.find, string.sub

local BAD_REQUEST = 400
local CHALLENGES = "/.well-known/acme-challenge/"

local M = {}

---@param self {status: integer, needs_certificate: boolean, keeps_slash: boolean}
---@param exchange fairkeel.Exchange
---@return integer?
function M.request(self, exchange)
    if
        exchange:scheme() == "https"
        or self.needs_certificate and not exchange:has_certificate()
        or sub(exchange.path .. "/", 1, #CHALLENGES) == CHALLENGES
    then
        return nil
    elseif exchange.host == "" then
        return BAD_REQUEST
    end
    local target = exchange:variable("request_uri")
    if not self.keeps_slash and sub(target, -1) == "/" and not find(target, "?", 1, true) then
        target = sub(target, 1, -2)
    end
    exchange:set_response_header("Location", "https://" .. exchange.host .. target)
    return self.status
end

return M
