-- Sends a request to another backend while its own has no usable endpoint.

---@param backend fairkeel.Backend
---@return integer standing 2 if it can serve, 1 if it could only try, 0 if it has no endpoint.
local function standing_of(backend)
    backend:review(backend.clock())
    -- Those that fail their health checks are usable only when all of them do.
    local first = backend.usable[1]
    return not first and 0 or first.out and 1 or 2
end

return {
    ---@param spec {backend: string}
    ---@param exchange fairkeel.Exchange
    request = function(spec, exchange)
        local own = exchange.backend and exchange:find_backend(exchange.backend)
        local standing = own and standing_of(own) or 0
        local other = standing < 2 and exchange:find_backend(spec.backend)
        if other and standing_of(other) > standing then
            exchange.backend = spec.backend
        end
    end,
}
