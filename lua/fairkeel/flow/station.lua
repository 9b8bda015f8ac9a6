-- One policy at the arbiter: its scheduler, its buckets, and the gate between the two.
local Buckets = require("fairkeel.flow.buckets")
local Mail = require("fairkeel.flow.mail")
local Scheduler = require("fairkeel.flow.scheduler")

local MOST_REFUSED_KEPT = 1000
local SIGNALS = { ["queue-full"] = Mail.QUEUE_FULL, ["concurrency-limit"] = Mail.CONCURRENCY_LIMIT }

---@class fairkeel.Case: fairkeel.Notice, fairkeel.Ticket
---@field station? fairkeel.Station Nil until a scheduler knows of it.

---@class fairkeel.Station: fairkeel.Outcomes
---@field policy fairkeel.Policy
---@field scheduler fairkeel.Scheduler
---@field limits fairkeel.Limits
---@field cases table<fairkeel.Case, true>
---@field has_changed boolean Since its last report.
---@field private arbiter fairkeel.Arbiter
---@field private buckets fairkeel.Buckets
---@field private gate string
---@field private is_open boolean
---@field private openings integer
---@field private refused fairkeel.Case[]
local Station = {}
Station.__index = Station

---@param arbiter fairkeel.Arbiter
---@param policy fairkeel.Policy
---@param limits fairkeel.Limits
---@return fairkeel.Station
function Station.new(arbiter, policy, limits)
    local self = setmetatable({
        arbiter = arbiter,
        policy = policy,
        buckets = Buckets.new(arbiter.dict, arbiter.generation, policy),
        gate = arbiter.mail:gate(policy),
        cases = {},
        is_open = false,
        openings = 0,
        refused = {},
    }, Station)
    self.scheduler = Scheduler.new(policy.levels, limits, self)
    self:limit(limits)
    return self
end

---Close the gate first: the buckets change one by one.
---@param limits fairkeel.Limits
function Station:limit(limits)
    self.limits, self.has_changed = limits, true
    self.scheduler:limit(limits)
    if not self.buckets:limit(limits) then
        self.arbiter:start_over()
    end
end

---Frees the seats that have come back to a reserve that shrank. The gate may be open.
function Station:recover()
    if self.buckets.debt > 0 then
        self:limit(self.limits)
    end
end

---@return boolean was_open If so, the mail must be read again before anything is granted.
function Station:close()
    local was_open = self.is_open
    if was_open then
        self.arbiter.dict:delete(self.gate)
        self.is_open = false
    end
    return was_open
end

---@return boolean is_open It stays shut while anybody waits.
function Station:reopen()
    if not (self.is_open or self.scheduler:has_waiters()) then
        self.openings = self.openings + 1
        local key = Mail.gate_key(self.buckets.generation, self.openings)
        self.is_open = self.arbiter.dict:safe_set(self.gate, key) == true
    end
    return self.is_open
end

---@private
---@param case fairkeel.Case
function Station:cover(case)
    if not self.buckets:take(case, true) then
        self.arbiter:start_over()
    end
end

---@param text string
---@return string[]
local function keys_of(text)
    local keys, first = {}, 1
    repeat
        local space = text:find(" ", first, true) or #text + 1
        keys[#keys + 1], first = text:sub(first, space - 1), space + 1
    until first > #text
    return keys
end

---@param case fairkeel.Case
---@param now number
function Station:admit(case, now)
    case.flow = keys_of(case.flow_text)
    case.station, self.cases[case], self.has_changed = self, true, true
    if case.state ~= "waiting" then
        self.scheduler:run(case, now)
        if case.generation ~= self.buckets.generation then
            self:cover(case)
        end
        if case.state == "unseated" then
            self:unseat(case, now)
        end
    elseif case.is_repeated then
        self.scheduler:resume(case, now)
    elseif self.scheduler:ask(case, now) then
        self.arbiter.totals:add(self.policy.name, case.level.spec.name, "queued")
    end
end

---@param case fairkeel.Case
function Station:grant(case)
    case.state, self.has_changed = "running", true
    self:cover(case)
    self.arbiter:answer(case, Mail.GRANT)
end

---@param case fairkeel.Case
---@param reason fairkeel.Refusal
function Station:refuse(case, reason)
    self.cases[case], self.has_changed = nil, true
    self.refused[math.min(#self.refused + 1, MOST_REFUSED_KEPT)] = case
    self.arbiter.totals:add(self.policy.name, case.level.spec.name, reason)
    self.arbiter:answer(case, SIGNALS[reason])
    self.arbiter:forget(case)
end

---@return fairkeel.Case[] refused Since the last call.
function Station:take_refused()
    local refused = self.refused
    self.refused = {}
    return refused
end

---@param case fairkeel.Case
---@param now number
function Station:unseat(case, now)
    if case.state ~= "waiting" then
        case.state, self.has_changed = "unseated", true
        Scheduler.unseat(case, now)
        self.buckets:give_seats(case)
    else
        -- Only in a dry run, where the request did not really wait.
        self:finish(case, now)
        self.arbiter:forget(case)
    end
end

---@param case fairkeel.Case
---@param now number
function Station:finish(case, now)
    self.cases[case], self.has_changed = nil, true
    Scheduler.finish(case, now)
    self.buckets:give_all(case)
end

return Station
