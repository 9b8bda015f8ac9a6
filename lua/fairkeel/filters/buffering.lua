-- nginx buffers by location, so this only tells edge/transport.lua which one to choose.

---@class fairkeel.Exchange
---@field streams_request? boolean
---@field buffers_response? boolean

return {
    ---@param spec {request: boolean, response: boolean}
    ---@param exchange fairkeel.Exchange
    request = function(spec, exchange)
        exchange.streams_request, exchange.buffers_response = not spec.request, spec.response
    end,
}
