-- The balancing algorithms by name. A picker is made for one fixed, non-empty list of usable
-- endpoints, and only chooses: counting and eligibility are not its business.
-- It picks nil only when every endpoint has been tried.

---@alias fairkeel.Tried table<fairkeel.Peer, any>

---@class fairkeel.Picker
---@field pick fun(self, tried?: fairkeel.Tried, key?: string): fairkeel.Endpoint?
---@field observe? fun(self, _: fairkeel.Endpoint, _: fairkeel.Verdict, latency_s?: number)
---@field owns? fun(self, _: fairkeel.Endpoint, key: string): boolean Would it, if it were usable?

---@alias fairkeel.Algorithm fun(_: fairkeel.Endpoint[], _: fairkeel.Backend): fairkeel.Picker

---@type table<string, fairkeel.Algorithm>
return {
    consistent_hash = require("fairkeel.balancer.consistent_hash").new,
    ewma = require("fairkeel.balancer.ewma").new,
    least_connections = require("fairkeel.balancer.least_connections").new,
    round_robin = require("fairkeel.balancer.round_robin").new,
    two_choices = require("fairkeel.balancer.two_choices").new,
}
