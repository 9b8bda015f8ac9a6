-- Seats that any worker may take without asking, while nobody waits. Each bucket is a number in
-- the shared dict: what is left. They never allow what the scheduler would not, but may refuse
-- what it would allow; the request then asks the arbiter.
local Mail = require("fairkeel.flow.mail")

-- Flows that share a slot share a limit here, which only sends them to the arbiter sooner.
local FLOW_SLOTS = 1021

---What a request takes from the buckets.
---@class fairkeel.Claim
---@field level_name string
---@field backend string
---@field width integer
---@field flow_text string
---@field buckets? fairkeel.Buckets Set while it has taken any.
---@field seats_key? string
---@field most_key? string
---@field flow_key? string
---@field room_seats_key? string
---@field room_key? string

---@class fairkeel.Buckets
---@field generation integer
---@field debt integer Seats still held of reserves that have since shrunk.
---@field private dict fairkeel.Dict
---@field private specs table<string, fairkeel.LevelSpec>
---@field private shared string
---@field private levels table<string, {reserved?: string, most?: string, flow: string}>
---@field private rooms table<string, {requests?: string, seats?: string}>
---@field private posted table<string, number>
local Buckets = {}
Buckets.__index = Buckets

---@param dict fairkeel.Dict
---@param generation integer Buckets of an older one are void.
---@param policy fairkeel.Policy
---@return fairkeel.Buckets
function Buckets.new(dict, generation, policy)
    local prefix, levels, rooms = generation .. " bucket " .. policy.name .. " ", {}, {}
    for name, spec in pairs(policy.levels) do
        levels[name] = {
            reserved = spec.lendable < 100 and prefix .. "reserved " .. name or nil,
            most = spec.borrowing and prefix .. "most " .. name,
            flow = prefix .. "flow " .. name .. " ",
        }
    end
    for backend, room in pairs(policy.rooms) do
        rooms[backend] = {
            requests = room.requests and prefix .. "requests " .. backend or nil,
            seats = room.seats and prefix .. "seats " .. backend or nil,
        }
    end
    return setmetatable({
        dict = dict,
        generation = generation,
        debt = 0,
        specs = policy.levels,
        shared = prefix .. "shared",
        levels = levels,
        rooms = rooms,
        posted = {},
    }, Buckets)
end

---@private
---@param key? string
---@param size? number
---@return boolean is_set
function Buckets:resize(key, size)
    local before = self.posted[key]
    if not key or size == before then
        return true
    elseif before and self.dict:incr(key, size - before) then
        self.posted[key] = size
    elseif not before and self.dict:safe_add(key, size) then
        self.posted[key] = size
    end
    return self.posted[key] == size
end

---Only the arbiter sets sizes. Due again, with the same limits, for as long as there is a debt.
---@param limits fairkeel.Limits
---@return boolean is_set If not, the buckets must not be used.
function Buckets:limit(limits)
    local left, debt = limits.seats, 0
    for name, keys in pairs(self.levels) do
        local level = limits.levels[name]
        local reserved = math.min(level.reserved, left)
        local unused = self:resize(keys.reserved, reserved)
            and (not keys.reserved and 0 or self.dict:get(keys.reserved))
        if not (unused and self:resize(keys.most, level.most)) then
            return false
        end
        left, debt = left - reserved, debt + math.max(0, -unused)
    end
    for backend, keys in pairs(self.rooms) do
        local room = limits.rooms[backend]
        if
            not (self:resize(keys.requests, room.requests) and self:resize(keys.seats, room.seats))
        then
            return false
        end
    end
    self.debt = debt
    return self:resize(self.shared, left - debt)
end

---@private
---@param key string
---@param amount integer
---@param floor number
---@return string? key If the amount was taken.
function Buckets:draw(key, amount, floor)
    local left = self.dict:incr(key, -amount)
    if left and left < floor then
        self.dict:incr(key, amount)
        return nil
    end
    return left and key
end

---@param text string
---@return integer
local function slot_of(text)
    local slot = 0
    for i = 1, #text do
        slot = (slot * 31 + text:byte(i)) % FLOW_SLOTS
    end
    return slot
end

---@private
---@param claim fairkeel.Claim
---@param key string
---@param size integer
---@param floor number
---@return boolean whole
function Buckets:draw_flow(claim, key, size, floor)
    self.dict:safe_add(key, size)
    claim.flow_key = self:draw(key, claim.width, floor)
    -- A newer generation deletes these buckets, and this one may just have been made anew.
    return claim.flow_key ~= nil and Mail.current_generation(self.dict) == self.generation
end

---@private
---@param claim fairkeel.Claim
---@param floor number
---@return boolean whole
function Buckets:draw_seats(claim, floor)
    local name, width =
        self.levels[claim.level_name] and claim.level_name or "catch-all", claim.width
    local keys, spec, room = self.levels[name], self.specs[name], self.rooms[claim.backend]
    floor = spec.exempt and -math.huge or floor
    local reserved = keys.reserved and self:draw(keys.reserved, width, 0)
    claim.seats_key = reserved or self:draw(self.shared, width, floor)
    local whole = claim.seats_key ~= nil
    if reserved then
        -- While the shared seats are overdrawn, what a reserve has left may not really be free.
        whole = (self.dict:get(self.shared) or -1) >= floor
    end
    if whole and keys.most then
        claim.most_key = self:draw(keys.most, width, floor)
        whole = claim.most_key ~= nil
    end
    if whole and spec.flow_seats then
        whole = self:draw_flow(claim, keys.flow .. slot_of(claim.flow_text), spec.flow_seats, floor)
    end
    if whole and room and room.seats then
        claim.room_seats_key = self:draw(room.seats, width, floor)
        whole = claim.room_seats_key ~= nil
    end
    return whole
end

---Takes all that a request needs, or nothing.
---@param claim fairkeel.Claim
---@param is_forced boolean It runs whatever is left.
---@return boolean taken
function Buckets:take(claim, is_forced)
    local floor, room = is_forced and -math.huge or 0, self.rooms[claim.backend]
    claim.buckets = self
    local whole = self:draw_seats(claim, floor)
    if whole and room and room.requests then
        claim.room_key = self:draw(room.requests, 1, floor)
        whole = claim.room_key ~= nil
    end
    if not whole then
        self:give_all(claim)
    end
    return whole
end

---@private
---@param claim fairkeel.Claim
---@param field string Where the claim keeps a bucket's key.
---@param amount integer
function Buckets:refill(claim, field, amount)
    local key = claim[field]
    if key then
        claim[field] = nil
        self.dict:incr(key, amount)
    end
end

---@param claim fairkeel.Claim
function Buckets:give_seats(claim)
    self:refill(claim, "seats_key", claim.width)
    self:refill(claim, "most_key", claim.width)
    self:refill(claim, "flow_key", claim.width)
    self:refill(claim, "room_seats_key", claim.width)
end

---@param claim fairkeel.Claim
function Buckets:give_all(claim)
    self:give_seats(claim)
    self:refill(claim, "room_key", 1)
    claim.buckets = nil
end

return Buckets
