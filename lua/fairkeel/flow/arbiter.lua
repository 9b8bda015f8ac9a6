-- The one worker that orders the waiters of all. All that it knows, the workers have told it and
-- can tell again, so it may die or be replaced at any moment.
local Mail = require("fairkeel.flow.mail")
local Station = require("fairkeel.flow.station")

local BUSY_PAUSE_S = 0.001
local CALM_PAUSE_S = 0.005
local ATTENTION_S = 1
local SHORTEST_TERM_S = 0.25
local RUNNING, WAITING, NEWCOMER = 1, 2, 3

---@class fairkeel.ArbiterDeps
---@field dict fairkeel.Dict
---@field clock fairkeel.Clock
---@field totals fairkeel.Totals
---@field rules fun(): fairkeel.Rules The newest.
---@field limits fun(policy: fairkeel.Policy): fairkeel.Limits The same table while unchanged.
---@field members fun(): fairkeel.Member[]
---@field epoch fun(): integer Changes when a worker is lost, or its mail.

---@class fairkeel.Arbiter
---@field dict fairkeel.Dict
---@field mail fairkeel.Mail
---@field totals fairkeel.Totals
---@field generation integer
---@field stations table<string, fairkeel.Station>
---@field private synced? table<integer, true> Workers that have joined the term, until all have.
---@field private deps fairkeel.ArbiterDeps
---@field private rules? fairkeel.Rules
---@field private epoch? integer
---@field private has_lost boolean Something was lost in this term.
---@field private cases table<integer, fairkeel.Case>
---@field private unread table<integer, string> Most requests end before their notice is needed.
---@field private unplaced fairkeel.Case[]
---@field private shut table<fairkeel.Station, true>
---@field private order integer
---@field private term_at number
---@field private asked_at number
---@field private heard_at number
local Arbiter = {}
Arbiter.__index = Arbiter

---@param deps fairkeel.ArbiterDeps
---@return fairkeel.Arbiter
function Arbiter.new(deps)
    local self = setmetatable({
        deps = deps,
        dict = deps.dict,
        totals = deps.totals,
        order = 0,
        asked_at = -math.huge,
        heard_at = -math.huge,
    }, Arbiter)
    self:begin_term()
    return self
end

---Starts a generation, and deletes the keys of earlier ones. That shuts every gate.
---@private
---@param term? integer Whose mail is kept.
---@return integer generation
function Arbiter:turn_page(term)
    local dict = self.dict
    dict:safe_add("generation", 0)
    local generation = assert(dict:incr("generation", 1))
    for _, key in ipairs(dict:get_keys(0)) do
        local number, kind = key:match("^(%d+) (%S+)")
        local is_mail = tonumber(number) == term and (kind == "in" or kind == "out")
        if number and tonumber(number) < generation and not is_mail then
            dict:delete(key)
        end
    end
    return generation
end

---Another arbiter deletes this one's keys only after it has raised the generation. So if this
---holds after reading, nothing was missing from what was read.
---@private
---@return boolean
function Arbiter:is_current()
    return Mail.current_generation(self.dict) == self.generation
end

---@private
function Arbiter:begin_term()
    self.epoch, self.term_at, self.has_lost = self.deps.epoch(), self.deps.clock(), false
    self.generation, self.stations, self.shut = self:turn_page(), {}, {}
    self.mail, self.rules, self.synced = Mail.new(self.dict, self.generation), nil, {}
    self.cases, self.unread, self.unplaced = {}, {}, {}
    assert(self.dict:safe_set("term", self.generation))
end

---For when something has been lost.
function Arbiter:start_over()
    self.has_lost = true
end

---@param case fairkeel.Case
---@param signal integer
function Arbiter:answer(case, signal)
    if not (case.is_dry or self.mail:answer(case.id, signal)) then
        self:start_over()
    end
end

---@param case fairkeel.Case
function Arbiter:forget(case)
    self.cases[case.id] = nil
end

---@private
---@param notice fairkeel.Notice
function Arbiter:file(notice)
    local case = notice --[[@as fairkeel.Case]]
    -- The clock has whole milliseconds; within one, a worker's ids give the order.
    case.order = case.id
    self.cases[case.id], self.unplaced[#self.unplaced + 1] = case, case
end

---For new rules, makes new stations and has every request placed again.
---@private
---@return boolean changed
function Arbiter:follow_rules()
    local rules = self.deps.rules()
    if rules == self.rules or not self:is_current() then
        return false
    elseif self:turn_page(self.mail.term) ~= self.generation + 1 then
        -- Another arbiter came in between, and now neither is current.
        return false
    end
    self.generation, self.rules, self.stations, self.shut = self.generation + 1, rules, {}, {}
    for name, policy in pairs(rules.policies) do
        self.stations[name] = Station.new(self, policy, self.deps.limits(policy))
        self.shut[self.stations[name]] = true
    end
    local cases = self.cases
    self.cases, self.unplaced = {}, {}
    for _, case in pairs(cases) do
        case.is_repeated = case.is_repeated or case.station ~= nil
        self:file(Mail.read(Mail.write(case)))
    end
    return true
end

---@private
---@param id integer
---@param signal integer
---@param now number
function Arbiter:hear(id, signal, now)
    local text = self.unread[id]
    if signal == Mail.SYNCED then
        if self.synced then
            self.synced[id] = true
        end
        return
    elseif text then
        self.unread[id] = nil
        if signal == Mail.UNSEAT then
            self:file(Mail.read(text))
        end
    end
    local case = self.cases[id]
    if case and signal == Mail.DONE then
        self:forget(case)
        if case.station then
            case.station:finish(case, now)
        end
    elseif case and case.station then
        case.station:unseat(case, now)
    elseif case then
        case.state = "unseated"
    end
end

---@private
---@param now number
---@param is_thorough? boolean Otherwise routine notices are read only if a decision needs them.
---@return boolean shut_a_gate
function Arbiter:read_mail(now, is_thorough)
    local mail, unread, shut_a_gate = self.mail, self.unread, false
    for _ = 1, mail:pending() do
        local id, signal, text, is_routine = mail:receive(self.generation)
        if id and text then
            unread[id], is_thorough = text, is_thorough or not is_routine
        elseif id and signal then
            self:hear(id, signal, now)
        end
        self.heard_at = now
    end
    if not (is_thorough or self:has_waiters()) then
        return false
    end
    for id, text in pairs(unread) do
        local notice = Mail.read(text)
        unread[id] = nil
        self:file(notice)
        if notice.state == "waiting" then
            self.asked_at = now
            shut_a_gate = self:shut_gate(self.stations[notice.policy_name]) or shut_a_gate
        end
    end
    return shut_a_gate
end

---@private
---@param station? fairkeel.Station
---@return boolean was_open
function Arbiter:shut_gate(station)
    if station then
        self.shut[station] = true
    end
    return station ~= nil and station:close()
end

---@private
---@return boolean
function Arbiter:has_heard_all()
    for _, member in ipairs(self.synced and self.deps.members() or {}) do
        if not self.synced[Mail.first_id(member.id)] then
            return false
        end
    end
    return true
end

---@param case fairkeel.Case
---@return integer
local function rank_of(case)
    return case.state ~= "waiting" and RUNNING or case.is_repeated and WAITING or NEWCOMER
end

---@param a fairkeel.Case
---@param b fairkeel.Case
---@return boolean
local function goes_first(a, b)
    if rank_of(a) ~= rank_of(b) then
        return rank_of(a) < rank_of(b)
    end
    return a.arrived_at < b.arrived_at or a.arrived_at == b.arrived_at and a.order < b.order
end

---A request uses its backend's budgets until it ends, whichever policy has that backend by now.
---@param case fairkeel.Case
---@param policy? fairkeel.Policy Its backend's.
local function follow_budgets(case, policy)
    local room = policy and policy.name ~= case.policy_name and policy.rooms[case.backend]
    if policy and room and room.requests and case.state ~= "waiting" then
        case.policy_name, case.state, case.generation = policy.name, "unseated", 0
    end
end

---@private
---@param case fairkeel.Case
---@param now number
function Arbiter:place(case, now)
    if self.cases[case.id] ~= case then
        return
    end
    follow_budgets(case, self.rules.by_backend[case.backend])
    local station = self.stations[case.policy_name]
    if station then
        self.order = self.order + 1
        case.order = self.order
        station:admit(case, now)
    elseif case.state == "waiting" then
        case.state = "running"
        self:answer(case, Mail.GRANT)
    end
end

---What runs is counted first, then those who waited have their chance, and then the newcomers.
---@private
---@param now number
function Arbiter:decide(now)
    local unplaced = self.unplaced
    if unplaced[2] then
        table.sort(unplaced, goes_first)
    end
    local next_up = 1
    while unplaced[next_up] and rank_of(unplaced[next_up]) < NEWCOMER do
        self:place(unplaced[next_up], now)
        next_up = next_up + 1
    end
    for station in pairs(self.shut) do
        station.scheduler:dispatch(now)
    end
    for i = 1, #unplaced do
        if i >= next_up then
            self:place(unplaced[i], now)
        end
        unplaced[i] = nil
    end
    -- After a loss the buckets may allow too much.
    if self.has_lost then
        return
    end
    for station in pairs(self.shut) do
        self.shut[station] = not station:reopen() or nil
    end
end

---Reads the mail, and answers it.
---@param is_thorough? boolean
function Arbiter:pass(is_thorough)
    local now = self.deps.clock()
    -- Each gate is shut once at most, so this ends. The rules are asked for after reading, so
    -- that no worker has used newer ones.
    repeat
        local shut_a_gate = self:read_mail(now, is_thorough)
    until not (shut_a_gate or self:follow_rules())
    if self:has_heard_all() and self:is_current() then
        self.synced = nil
        self:decide(now)
    end
end

---A pass that also follows changes of the workers and of the limits.
---@param is_brief? boolean No report follows, so routine notices can stay unread.
function Arbiter:review(is_brief)
    local deps = self.deps
    local is_stale = self.has_lost
        or deps.epoch() ~= self.epoch
        or not self:is_current()
        or Mail.current_term(self.dict) ~= self.mail.term
    if is_stale and deps.clock() >= self.term_at + SHORTEST_TERM_S then
        self:begin_term()
    end
    self:follow_rules()
    for _, station in pairs(self.stations) do
        local limits = deps.limits(station.policy)
        if limits ~= station.limits then
            self:shut_gate(station)
            station:limit(limits)
        else
            station:recover()
        end
    end
    self:pass(not is_brief)
end

---@return boolean
function Arbiter:knows_all()
    return not (self.synced or self.has_lost) and self:is_current()
end

---@return boolean
function Arbiter:has_waiters()
    return next(self.shut) ~= nil
end

---@return number? pause_s Until the next pass; nil if the regular reviews will do.
function Arbiter:pause()
    local now = self.deps.clock()
    if self:has_waiters() or now < self.asked_at + ATTENTION_S then
        return BUSY_PAUSE_S
    end
    return next(self.stations) and now < self.heard_at + ATTENTION_S and CALM_PAUSE_S or nil
end

return Arbiter
