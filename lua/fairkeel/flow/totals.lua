-- How many requests each level has admitted, queued and refused since the proxy started.

local TTL_S = 7 * 24 * 3600

---@class fairkeel.Totals
---@field private dict fairkeel.Dict
---@field private unsent table<string, table<string, table<string, integer>>>
local Totals = {}
Totals.__index = Totals

---@param dict fairkeel.Dict
---@return fairkeel.Totals
function Totals.new(dict)
    return setmetatable({ dict = dict, unsent = {} }, Totals)
end

---@param policy string
---@param level string
---@param event string
---@return string
local function key_of(policy, level, event)
    return "total " .. policy .. " " .. level .. " " .. event
end

---@param policy string
---@param level string
---@param event "admitted"|"queued"|fairkeel.Refusal
function Totals:add(policy, level, event)
    local levels = self.unsent[policy] or {}
    local events = levels[level] or {}
    self.unsent[policy], levels[level], events[event] = levels, events, (events[event] or 0) + 1
end

function Totals:flush()
    if not next(self.unsent) then
        return
    end
    for policy, levels in pairs(self.unsent) do
        for level, events in pairs(levels) do
            for event, count in pairs(events) do
                local key = key_of(policy, level, event)
                self.dict:safe_add(key, 0)
                self.dict:incr(key, count)
                self.dict:expire(key, TTL_S)
            end
        end
    end
    self.unsent = {}
end

---@param policy string
---@param level string
---@param event string
---@return integer
function Totals:read(policy, level, event)
    return self.dict:get(key_of(policy, level, event)) or 0
end

return Totals
