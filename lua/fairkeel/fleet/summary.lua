-- What one worker tells its leader of the attempts that it has open.
local json = require("cjson").new()

-- By the time that others hear of an attempt it may have ended, and acting on that sends all of
-- them to the same stale minimum. So an attempt counts more the longer it has lasted.
local IGNORED_UNTIL_S = 0.1
local WHOLE_AFTER_S = 0.5
-- Older attempts are well known to the fleet, so they need no slice.
local RECENT_S = 5

local IN_FLEET_EVERY_S = 0.045
local ALONE_EVERY_S = 0.2
local AT_LEAST_EVERY_S = 1
local TTL_S = 5

---@class fairkeel.Held
---@field version integer The snapshot that is served.
---@field moves integer Rises with every attempt that opens or closes.
---@field active table<string, integer> By address.
---@field load table<string, integer> By address, in hundredths of an attempt.
---@field recent table<string, integer> By backend.
---@field draining table<string, table<string, integer>> By backend and endpoint of weight 0.

---@class fairkeel.Summary
---@field private dict fairkeel.Dict
---@field private key string
---@field private written_at number
---@field private version? integer
---@field private moves? integer
---@field private has_young boolean
local Summary = {}
Summary.__index = Summary

---@param dict fairkeel.Dict
---@param worker_id integer
---@return fairkeel.Summary
function Summary.new(dict, worker_id)
    local key = "held " .. worker_id
    return setmetatable({ dict = dict, key = key, written_at = 0, has_young = false }, Summary)
end

---@param version number
---@return fairkeel.Held
local function nothing(version)
    return { version = version, moves = 0, active = {}, load = {}, recent = {}, draining = {} }
end

---@param counts table<string, integer>
---@param name string
---@param amount integer
local function add(counts, name, amount)
    counts[name] = (counts[name] or 0) + amount
end

---@private
---@param held fairkeel.Held
---@param backend fairkeel.Backend As it is now, which may no longer have this endpoint.
---@param endpoint fairkeel.Endpoint
---@param age_s number
function Summary:count(held, backend, endpoint, age_s)
    local peer, name = endpoint.peer, backend.name
    add(held.active, peer.address, 1)
    if age_s >= IGNORED_UNTIL_S then
        add(held.load, peer.address, math.floor(100 * math.min(age_s / WHOLE_AFTER_S, 1)))
    end
    if age_s < RECENT_S then
        add(held.recent, name, 1)
    end
    -- An endpoint that left, or lost its DNS name, keeps the weight that it had then.
    local configured = endpoint.name and endpoint.name .. ":" .. peer.port or peer.address
    if endpoint.weight == 0 or backend.draining[configured] then
        held.draining[name] = held.draining[name] or {}
        add(held.draining[name], configured, 1)
    end
    self.has_young = self.has_young or age_s < WHOLE_AFTER_S
end

---@class fairkeel.SummaryFacts
---@field requests table<any, fairkeel.Attempts>
---@field backends table<string, fairkeel.Backend>
---@field version integer
---@field moves integer
---@field is_alone boolean

---Rewrites the summary, if it is due.
---@param facts fairkeel.SummaryFacts
---@param now number
---@return boolean fits
function Summary:keep(facts, now)
    local every_s = AT_LEAST_EVERY_S
    if facts.moves ~= self.moves or self.has_young then
        every_s = facts.is_alone and ALONE_EVERY_S or IN_FLEET_EVERY_S
    end
    if facts.version == self.version and now < self.written_at + every_s then
        return true
    end
    self.written_at, self.version, self.moves = now, facts.version, facts.moves
    local held = nothing(facts.version)
    held.moves, self.has_young = facts.moves, false
    for _, attempts in pairs(facts.requests) do
        local endpoint = attempts.endpoint
        if endpoint then
            local backend = facts.backends[attempts.backend.name] or attempts.backend
            self:count(held, backend, endpoint, now - attempts.opened_at)
        end
    end
    return self.dict:safe_set(self.key, json.encode(held), TTL_S) == true
end

---@param into table<string, integer>
---@param counts table<string, integer>
local function add_all(into, counts)
    for name, amount in pairs(counts) do
        add(into, name, amount)
    end
end

---The whole proxy's. A worker without a summary makes the version 0, since it may hold anything.
---@param dict fairkeel.Dict
---@param members fairkeel.Member[]
---@return fairkeel.Held
function Summary.merge(dict, members)
    local all = nothing(members[1] and math.huge or 0)
    for _, member in ipairs(members) do
        local text = dict:get("held " .. member.id)
        local held = text and json.decode(text) or nothing(0)
        all.version, all.moves = math.min(all.version, held.version), all.moves + held.moves
        add_all(all.active, held.active)
        add_all(all.load, held.load)
        add_all(all.recent, held.recent)
        for backend, counts in pairs(held.draining) do
            all.draining[backend] = all.draining[backend] or {}
            add_all(all.draining[backend], counts)
        end
    end
    return all
end

return Summary
