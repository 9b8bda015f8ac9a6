-- Refuses the listed client addresses.
local ranges = require("fairkeel.routing.ranges")

local FORBIDDEN = 403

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
        if ranges.contain(listed, exchange:variable("binary_remote_addr")) then
            return FORBIDDEN
        end
    end,
}
