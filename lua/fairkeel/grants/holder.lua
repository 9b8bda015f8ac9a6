-- This proxy's grant: the limits that follow from it, and the report that asks for the next.
local json = require("cjson").new()
local limits = require("fairkeel.flow.limits")

local SAVED_FORMAT = 1
local UNLIMITED = 2 ^ 30

---@class fairkeel.Grant
---@field epoch integer
---@field policies table<string, {seats: integer, levels?: table<string, fairkeel.LevelLimits>}>
---@field backends table<string, integer> Requests.

---@class fairkeel.HolderDeps
---@field dict fairkeel.Dict Keeps the grant through reloads and leaders.
---@field catalog fairkeel.Catalog
---@field fleet fairkeel.View
---@field clock fairkeel.Clock

---@class fairkeel.Holder
---@field grant fairkeel.Grant
---@field private deps fairkeel.HolderDeps
---@field private known table<fairkeel.Policy, {inputs: string, limits: fairkeel.Limits}>
local Holder = {}
Holder.__index = Holder

---@param text? string
---@return fairkeel.Grant?
local function parse(text)
    local ok, grant = pcall(json.decode, text)
    if not (ok and type(grant) == "table" and type(grant.epoch) == "number") then
        return nil
    end
    return { epoch = grant.epoch, policies = grant.policies or {}, backends = grant.backends or {} }
end

---@param deps fairkeel.HolderDeps
---@return fairkeel.Holder
function Holder.new(deps)
    return setmetatable({
        deps = deps,
        grant = parse(deps.dict:get("grant")) or { epoch = 0, policies = {}, backends = {} },
        known = setmetatable({}, { __mode = "k" }),
    }, Holder)
end

---@param dict fairkeel.Dict
---@return boolean
function Holder.has_grant(dict)
    return dict:get("grant") ~= nil
end

---@param text? string
---@return boolean adopted
function Holder:offer(text)
    local grant = parse(text)
    if not grant or grant.epoch <= self.grant.epoch then
        return false
    end
    self.grant = grant
    self.deps.dict:safe_set("grant", text)
    return true
end

---@param id string The proxy's.
---@return string text What `Holder.read_saved` takes.
function Holder:dump(id)
    return json.encode({ format = SAVED_FORMAT, id = id, grant = json.encode(self.grant) })
end

---@param text string
---@return string? id
---@return string? grant
function Holder.read_saved(text)
    local ok, saved = pcall(json.decode, text)
    if ok and type(saved) == "table" and saved.format == SAVED_FORMAT and parse(saved.grant) then
        return tostring(saved.id), saved.grant
    end
    return nil
end

---@private
---@param policy fairkeel.Policy
---@return integer seats Of the whole fleet.
---@return table<string, integer> by_backend With `seatsPerEndpoint`.
function Holder:capacity(policy)
    local each, by_backend = policy.seats_per_endpoint, {}
    if not each then
        return policy.seats or UNLIMITED, by_backend
    end
    local seats, counted = 0, {}
    for _, name in ipairs(policy.backends) do
        local backend = self.deps.catalog.backends[name]
        backend:review(self.deps.clock())
        by_backend[name] = each * #backend.usable
        -- An address that two backends list is one server.
        for peer in pairs(#policy.backends > 1 and backend.by_peer or {}) do
            seats, counted[peer] = counted[peer] and seats or seats + each, true
        end
        seats = #policy.backends > 1 and seats or by_backend[name]
    end
    return seats, by_backend
end

---@private
---@param policy fairkeel.Policy
---@param capacity integer
---@return integer seats
---@return table<string, fairkeel.LevelLimits> levels
function Holder:share_of(policy, capacity)
    local whole, granted = limits.divide(policy.levels, capacity), self.grant.policies[policy.name]
    if capacity == UNLIMITED then
        return capacity, whole
    end
    -- A policy that is newer than the grant is split evenly, so that adding one refuses nobody.
    local seats = granted and math.min(granted.seats, capacity)
        or self.grant.epoch > 0 and math.floor(capacity / (self.deps.fleet.others + 1))
        or 0
    local levels = limits.divide(policy.levels, seats)
    for name, level in pairs(levels) do
        level.widest = whole[name].widest
        if granted then
            local given = granted.levels and granted.levels[name] or { nominal = 0, reserved = 0 }
            -- The grant may date from before the policy or its endpoints shrank.
            local own = whole[name]
            level.nominal = math.min(given.nominal, own.nominal)
            level.reserved = math.min(given.reserved, own.reserved)
            level.most = own.most < math.huge and math.min(given.most or 0, own.most) or math.huge
        end
    end
    return seats, levels
end

---@param policy fairkeel.Policy
---@return fairkeel.Limits limits The same table for as long as they stay the same.
function Holder:limits(policy)
    local capacity, by_backend = self:capacity(policy)
    local others = self.grant.policies[policy.name] and 0 or self.deps.fleet.others
    local inputs = self.grant.epoch .. " " .. capacity .. " " .. others
    for _, name in ipairs(policy.backends) do
        inputs = by_backend[name] and inputs .. " " .. by_backend[name] or inputs
    end
    local known = self.known[policy]
    if not known or known.inputs ~= inputs then
        local seats, levels = self:share_of(policy, capacity)
        local rooms = {}
        for name, room in pairs(policy.rooms) do
            rooms[name] = {
                requests = room.requests and (self.grant.backends[name] or 0) or nil,
                seats = room.seats and by_backend[name] or nil,
            }
        end
        local fresh = { capacity = capacity, seats = seats, levels = levels, rooms = rooms }
        known = { inputs = inputs, limits = fresh }
        self.known[policy] = known
    end
    return known.limits
end

return Holder
