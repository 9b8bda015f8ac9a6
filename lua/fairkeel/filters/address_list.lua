-- `allow` and `deny`.
local ranges = require("fairkeel.routing.ranges")

local FORBIDDEN = 403

---@param serves_listed boolean
---@return fairkeel.FilterKind
return function(serves_listed)
    return {
        ---@param spec {ranges: fairkeel.RangeSpec[]}
        ---@return fairkeel.Ranges
        compile = function(spec)
            return ranges.compile(spec.ranges)
        end,
        ---@param listed fairkeel.Ranges
        ---@param exchange fairkeel.Exchange
        ---@return integer? status
        request = function(listed, exchange)
            if ranges.contain(listed, exchange:variable("binary_remote_addr")) ~= serves_listed then
                return FORBIDDEN
            end
        end,
    }
end
