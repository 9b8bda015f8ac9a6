-- What the other proxies hold. The leader posts it and every worker follows. It expires, so a
-- proxy that cannot reach Redis goes back to its own counts.
local json = require("cjson").new()

local TTL_S = 2

---@class fairkeel.Sight
---@field others integer Proxies beside this one.
---@field load table<string, number> Their attempts, by address.
---@field slices table<string, number[]> By backend: the places that this proxy prefers, modulo 1.

---@class fairkeel.View: fairkeel.Sight
---@field private dict fairkeel.Dict
---@field private stamp? number
local View = {}
View.__index = View

---@param dict fairkeel.Dict
---@return fairkeel.View
function View.new(dict)
    return setmetatable({ dict = dict, others = 0, load = {}, slices = {} }, View)
end

---@param dict fairkeel.Dict
---@param sight fairkeel.Sight
---@param now number
function View.post(dict, sight, now)
    dict:safe_set("fleet", json.encode(sight), TTL_S)
    dict:safe_set("fleet_stamp", now, TTL_S)
end

function View:follow()
    local stamp = self.dict:get("fleet_stamp")
    if stamp ~= self.stamp then
        local text = stamp and self.dict:get("fleet")
        local sight = text and json.decode(text) or { others = 0, load = {}, slices = {} }
        self.stamp, self.others = stamp, sight.others
        self.load, self.slices = sight.load, sight.slices
    end
end

return View
