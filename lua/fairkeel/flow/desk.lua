-- One worker's side of admission. It holds the truth about its own requests, takes free seats
-- directly while a policy's gate is open, and asks the arbiter otherwise.
local Buckets = require("fairkeel.flow.buckets")
local Mail = require("fairkeel.flow.mail")

local REFUSALS =
    { [Mail.QUEUE_FULL] = "queue-full", [Mail.CONCURRENCY_LIMIT] = "concurrency-limit" }

---@class fairkeel.Pass: fairkeel.Notice
---@field policy fairkeel.Policy
---@field schema fairkeel.Schema
---@field refusal? fairkeel.Refusal
---@field bell? {post: fun(self)} Rung when it stops waiting.

---@class fairkeel.Desk
---@field waiting integer
---@field has_lost_mail boolean The dict was full.
---@field private dict fairkeel.Dict
---@field private mail fairkeel.Mail
---@field private first_id integer
---@field private last_id integer
---@field private passes table<integer, fairkeel.Pass>
---@field private doors table<fairkeel.Policy, {gate: string, buckets?: fairkeel.Buckets}>
local Desk = {}
Desk.__index = Desk

---@return table
local function new_doors()
    return setmetatable({}, { __mode = "k" })
end

---@param dict fairkeel.Dict
---@param worker_id integer
---@return fairkeel.Desk
function Desk.new(dict, worker_id)
    return setmetatable({
        dict = dict,
        mail = Mail.new(dict, 0),
        first_id = Mail.first_id(worker_id),
        last_id = Mail.first_id(worker_id),
        passes = {},
        doors = new_doors(),
        waiting = 0,
        has_lost_mail = false,
    }, Desk)
end

---@private
---@param sent boolean
---@return boolean sent
function Desk:note(sent)
    self.has_lost_mail = self.has_lost_mail or not sent
    return sent
end

---Joins a new term, if one has begun.
---@return boolean joined
function Desk:follow()
    local term = Mail.current_term(self.dict)
    if term == self.mail.term then
        return false
    end
    local mail = Mail.new(self.dict, term)
    self.mail, self.doors = mail, new_doors()
    local has_told_all = true
    for _, pass in pairs(self.passes) do
        pass.is_repeated = true
        has_told_all = has_told_all and mail:tell(pass)
    end
    -- An arbiter that knew only some of them would give the others' seats away.
    self:note(has_told_all and mail:signal(self.first_id, Mail.SYNCED))
    return true
end

---Describes a request to the arbiter, under a new id.
---@private
---@param pass fairkeel.Pass
---@param state "waiting"|"running"
---@param generation integer
---@return boolean sent
function Desk:tell(pass, state, generation)
    self.last_id = self.last_id + 1
    pass.id, pass.state, pass.generation = self.last_id, state, generation
    self.passes[pass.id] = pass
    return self:note(self.mail:tell(pass))
end

---@private
---@param pass fairkeel.Pass
---@return boolean runs
function Desk:walk_in(pass)
    local dict, policy = self.dict, pass.policy
    local door = self.doors[policy] or { gate = self.mail:gate(policy) }
    self.doors[policy] = door
    local gate_key = dict:get(door.gate)
    if not gate_key then
        return false
    end
    local generation = Mail.generation_of(gate_key)
    if not door.buckets or door.buckets.generation ~= generation then
        door.buckets = Buckets.new(dict, generation, policy)
    end
    if not door.buckets:take(pass, false) then
        return false
    end
    -- The arbiter shuts the gate and then reads its mail. So if the gate stays open until after
    -- the telling, the arbiter will know of this request before it grants anything.
    if not self:tell(pass, "running", generation) or dict:get(door.gate) ~= gate_key then
        self:leave(pass)
        return false
    end
    return true
end

---Afterwards the pass is running or waiting, and `leave` must follow.
---@param pass fairkeel.Pass
function Desk:enter(pass)
    if self:walk_in(pass) or self:follow() and self:walk_in(pass) then
        return
    end
    local room = pass.policy.rooms[pass.backend]
    if pass.schema.level.exempt and not (room and room.requests) then
        self:tell(pass, "running", 0)
        return
    end
    self:tell(pass, "waiting", 0)
    if pass.is_dry then
        pass.state = "running"
    else
        self.waiting = self.waiting + 1
    end
end

---Takes the arbiter's answers.
function Desk:collect()
    self:follow()
    local id, signal = self.mail:collect(self.first_id)
    while id do
        local pass = self.passes[id]
        if pass and pass.state == "waiting" then
            self.waiting, pass.refusal = self.waiting - 1, REFUSALS[signal]
            pass.state = pass.refusal and "ended" or "running"
            self.passes[id] = not pass.refusal and pass or nil
            if pass.bell then
                pass.bell:post()
            end
        end
        id, signal = self.mail:collect(self.first_id)
    end
end

---Gives back a request's seats, while it goes on.
---@param pass fairkeel.Pass
function Desk:unseat(pass)
    if pass.state == "running" then
        pass.state = "unseated"
        self:note(self.mail:signal(pass.id, Mail.UNSEAT))
        if pass.buckets then
            pass.buckets:give_seats(pass)
        end
    end
end

---Safe to repeat.
---@param pass fairkeel.Pass
function Desk:leave(pass)
    if pass.state == "ended" then
        return
    elseif pass.state == "waiting" then
        self.waiting = self.waiting - 1
    end
    pass.state, self.passes[pass.id] = "ended", nil
    self:note(self.mail:signal(pass.id, Mail.DONE))
    if pass.buckets then
        pass.buckets:give_all(pass)
    end
end

return Desk
