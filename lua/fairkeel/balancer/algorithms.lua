-- The balancing algorithms by name. A picker is made for one fixed, non-empty list of usable
-- endpoints, and only chooses: counting and eligibility are not its business.

---@class fairkeel.Picker
---@field pick fun(self, tried?: table<fairkeel.Peer, any>): fairkeel.Endpoint? Nil if all are tried.

---@class fairkeel.PickerDeps
---@field peers fairkeel.Peers
---@field random fairkeel.Random

---@class fairkeel.Algorithm
---@field new fun(endpoints: fairkeel.Endpoint[], deps: fairkeel.PickerDeps): fairkeel.Picker

---@type table<string, fairkeel.Algorithm>
return {
    least_connections = require("fairkeel.balancer.least_connections"),
}
