-- Refuses a body that is announced as too large. Any other is measured by edge/body.lua, after
-- the filters that say whether this client may upload at all.

local TOO_LARGE = 413

---@class fairkeel.Exchange
---@field max_body_size? integer In place of the proxy's own; 0 for no limit.

return {
    ---@param spec {bytes: integer}
    ---@param exchange fairkeel.Exchange
    ---@return integer? status
    request = function(spec, exchange)
        local limit, length = spec.bytes, exchange:variable("content_length")
        exchange.max_body_size = limit
        return length and limit > 0 and tonumber(length) > limit and TOO_LARGE or nil
    end,
}
