-- The balancing algorithms by name. A picker is made for one fixed, non-empty list of usable
-- endpoints, and only chooses: counting and eligibility are not its business.

---@class fairkeel.Picker
---@field pick fun(self, tried?: table<fairkeel.Peer, any>): fairkeel.Endpoint? Nil if none is left

---@class fairkeel.PickerDeps
---@field peers fairkeel.Peers
---@field random fairkeel.Random

---@alias fairkeel.Algorithm fun(_: fairkeel.Endpoint[], _: fairkeel.PickerDeps): fairkeel.Picker

---@type table<string, fairkeel.Algorithm>
return {
    least_connections = require("fairkeel.balancer.least_connections").new,
}
