-- Who the workers of this proxy are. Each keeps one record in a small dict and rewrites it
-- several times a second; the others drop a record that stands still. Ids are never reused,
-- unlike pids and ngx.worker.id().
local json = require("cjson").new()

local SILENCE_LIMIT_S = 2.5
-- An observer that was itself paused must not hold the pause against the others.
local LONGEST_STEP_S = 0.5
-- Short enough that a proxy whose leader dies stays present in the fleet.
local LEAD_S = 1.5
local PREFIX = "member:"

---@class fairkeel.Member
---@field id integer
---@field pid integer
---@field beat integer
---@field version integer The snapshot that it serves; 0 for none.
---@field compiled integer Parts of snapshots that it has compiled.
---@field draining boolean
---@field joined integer The newest epoch that holds all of its counts.
---@field reading integer The epoch whose totals it uses; 0 while it starts.

---@class fairkeel.Roster
---@field me fairkeel.Member
---@field private dict fairkeel.Dict
---@field private clock fairkeel.Clock
---@field private on_loss fun()
---@field private watched table<integer, {beat: integer, silent_s: number}>
---@field private watched_at number
local Roster = {}
Roster.__index = Roster

---Enrols this worker. `on_loss` runs before a member is dropped, so that a crash between the
---two repeats it and never skips it.
---@param deps {dict: fairkeel.Dict, clock: fairkeel.Clock, pid: integer, on_loss: fun()}
---@return fairkeel.Roster
function Roster.join(deps)
    local dict = deps.dict
    dict:safe_add("last_id", 0)
    local id = assert(dict:incr("last_id", 1))
    local me = {
        id = id,
        pid = deps.pid,
        beat = 0,
        version = 0,
        compiled = 0,
        draining = false,
        joined = 0,
        reading = 0,
    }
    assert(dict:safe_set(PREFIX .. id, json.encode(me)))
    return setmetatable({
        me = me,
        dict = dict,
        clock = deps.clock,
        on_loss = deps.on_loss,
        watched = {},
        watched_at = deps.clock(),
    }, Roster)
end

---Publishes `me`. A worker that was given up for dead comes back here.
function Roster:beat()
    local me = self.me
    me.beat = me.beat + 1
    local key, record = PREFIX .. me.id, json.encode(me)
    if not self.dict:replace(key, record) then
        assert(self.dict:safe_set(key, record))
        self.on_loss()
    end
end

---@return fairkeel.Member[]
function Roster:members()
    local members = {}
    for _, key in ipairs(self.dict:get_keys(0)) do
        local record = key:sub(1, #PREFIX) == PREFIX and self.dict:get(key)
        if record then
            members[#members + 1] = json.decode(record)
        end
    end
    return members
end

---Drops the members that have been silent for too long.
---@return fairkeel.Member[] living
---@return fairkeel.Member[] dropped
function Roster:watch()
    local now = self.clock()
    local step_s = math.min(now - self.watched_at, LONGEST_STEP_S)
    local watched, living, dropped = {}, {}, {}
    for _, member in ipairs(self:members()) do
        local last = self.watched[member.id]
        local silent_s = last and last.beat == member.beat and last.silent_s + step_s or 0
        if silent_s < SILENCE_LIMIT_S then
            watched[member.id] = { beat = member.beat, silent_s = silent_s }
            living[#living + 1] = member
        else
            self.on_loss()
            self.dict:delete(PREFIX .. member.id)
            dropped[#dropped + 1] = member
        end
    end
    self.watched, self.watched_at = watched, now
    return living, dropped
end

---For a worker that holds nothing, so that its exit causes no recount.
function Roster:leave()
    self.dict:delete(PREFIX .. self.me.id)
end

---@return boolean
function Roster:is_leader()
    return self.dict:get("leader") == self.me.id
end

---@private
---@return boolean
function Roster:has_successor()
    for _, member in ipairs(self:members()) do
        if not member.draining then
            return true
        end
    end
    return false
end

---Takes or keeps the one place of leader, which lapses with its holder. A draining worker leads
---only while the whole proxy drains.
---@return boolean
function Roster:lead()
    if self.me.draining and self:has_successor() then
        return false
    end
    if self:is_leader() then
        self.dict:expire("leader", LEAD_S)
        return true
    end
    return self.dict:safe_add("leader", self.me.id, LEAD_S) == true
end

function Roster:resign()
    if self:is_leader() then
        self.dict:delete("leader")
    end
end

return Roster
