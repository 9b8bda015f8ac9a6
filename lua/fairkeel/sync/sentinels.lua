-- Follows the master that Sentinels name.
local label = require("fairkeel.sync.redis_url").label

---@class fairkeel.SentinelDeps
---@field ask fun(sentinel: fairkeel.RedisPlace): fairkeel.RedisPlace?, string?
---@field check fun(place: fairkeel.RedisPlace): string? Why it is no master.

---@class fairkeel.Sentinels
---@field master? fairkeel.RedisPlace The same table for as long as it is the same server.
---@field private places fairkeel.RedisPlace[]
---@field private deps fairkeel.SentinelDeps
---@field private first integer The one that last named a master.
---@field private is_doubted boolean
local Sentinels = {}
Sentinels.__index = Sentinels

---@param places fairkeel.RedisPlace[]
---@param deps fairkeel.SentinelDeps
---@return fairkeel.Sentinels
function Sentinels.new(places, deps)
    return setmetatable({ places = places, deps = deps, first = 1, is_doubted = true }, Sentinels)
end

---@private
---@param place fairkeel.RedisPlace
---@return boolean
function Sentinels:is_master(place)
    return self.master ~= nil and label(self.master) == label(place)
end

---@private
---@param place fairkeel.RedisPlace
---@return string? problem
function Sentinels:adopt(place)
    if self:is_master(place) and not self.is_doubted then
        return nil
    end
    local problem = self.deps.check(place)
    if problem then
        return ("the master at %s: %s"):format(label(place), problem)
    end
    -- Compared again, since another search may have ended during the check.
    self.master, self.is_doubted = self:is_master(place) and self.master or place, false
    return nil
end

---Asks each in turn, until one names a master.
---@return string? problem
function Sentinels:search()
    local tried, refusal, failures, first = {}, nil, {}, self.first
    for step = 0, #self.places - 1 do
        local at = (first + step - 1) % #self.places + 1
        local place, err = self.deps.ask(self.places[at])
        if not place then
            failures[#failures + 1] = ("the Sentinel at %s: %s"):format(label(self.places[at]), err)
        elseif not tried[label(place)] then
            tried[label(place)], self.first = true, at
            refusal = self:adopt(place)
            if not refusal then
                return nil
            end
        end
    end
    -- With every Sentinel away, the last master is still the best guess.
    if not refusal and self.master and not self:adopt(self.master) then
        return nil
    end
    return refusal or table.concat(failures, "; ")
end

---Asks no Sentinel while the master works.
---@return fairkeel.RedisPlace? master
---@return string? problem
function Sentinels:find()
    local problem = self.is_doubted and self:search() or nil
    return not problem and self.master or nil, problem
end

---@param place fairkeel.RedisPlace One that has failed.
function Sentinels:doubt(place)
    self.is_doubted = self.is_doubted or place == self.master
end

return Sentinels
