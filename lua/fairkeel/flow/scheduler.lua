-- One policy's decisions: which level gets a free seat, and who is refused. It is pure, and
-- knows of every request that runs or waits.
local Level = require("fairkeel.flow.level")

local precedes = Level.precedes

---A request as the scheduler sees it. The caller gives the first five fields.
---@class fairkeel.Ticket
---@field level_name string
---@field backend string
---@field flow string[] Its keys, from the root of the tree.
---@field width integer May be lowered when it is granted.
---@field order integer Rises with the time of arrival.
---@field level fairkeel.Level
---@field room? fairkeel.Room
---@field path string[] `flow`, at the length that its level uses.
---@field tree? fairkeel.Tree Where it waits.
---@field wanted integer
---@field queue? fairkeel.Node
---@field before? fairkeel.Ticket
---@field after? fairkeel.Ticket
---@field branch? fairkeel.Branch
---@field older? fairkeel.Ticket
---@field newer? fairkeel.Ticket
---@field started_at number
---@field seat? fairkeel.Node While it holds seats.
---@field place? fairkeel.Node While it holds room at its backend.

---@alias fairkeel.Refusal "queue-full"|"concurrency-limit"|"time-out"

---@class fairkeel.Outcomes
---@field grant fun(self, ticket: fairkeel.Ticket)
---@field refuse fun(self, ticket: fairkeel.Ticket, reason: fairkeel.Refusal)

---@class fairkeel.Scheduler
---@field levels table<string, fairkeel.Level>
---@field rooms table<string, fairkeel.Room> By backend.
---@field seats number
---@field private ranked fairkeel.Level[]
---@field private outcomes fairkeel.Outcomes
---@field private all_reserved integer
---@field private gatherers fairkeel.Gatherers
local Scheduler = {}
Scheduler.__index = Scheduler

---@param levels table<string, fairkeel.LevelSpec> With "catch-all" among them.
---@param limits fairkeel.Limits
---@param outcomes fairkeel.Outcomes
---@return fairkeel.Scheduler
function Scheduler.new(levels, limits, outcomes)
    local self = setmetatable(
        { levels = {}, rooms = {}, ranked = {}, gatherers = {}, outcomes = outcomes },
        Scheduler
    )
    for name, spec in pairs(levels) do
        self.levels[name] = Level.new(spec)
        table.insert(self.ranked, self.levels[name])
    end
    self:limit(limits)
    return self
end

---Nothing that runs is interrupted. The backends that have rooms must stay the same.
---@param limits fairkeel.Limits
function Scheduler:limit(limits)
    self.seats, self.all_reserved = limits.seats, 0
    for name, level in pairs(self.levels) do
        level.limits = limits.levels[name]
        self.all_reserved = self.all_reserved + level.limits.reserved
    end
    for backend, most in pairs(limits.rooms) do
        local room = self.rooms[backend] or { requests = 0, seats = 0, waiting = 0 }
        room.most_requests, room.most_seats = most.requests or math.huge, most.seats or math.huge
        self.rooms[backend] = room
    end
end

---A ticket may date from another version of the policy.
---@private
---@param ticket fairkeel.Ticket
---@return fairkeel.Level
function Scheduler:place(ticket)
    local level = self.levels[ticket.level_name] or self.levels["catch-all"]
    local path, depth = ticket.flow, level.spec.depth
    if #path ~= depth then
        path = {}
        for i = 1, depth do
            path[i] = ticket.flow[i] or "-"
        end
    end
    ticket.level, ticket.path, ticket.room = level, path, self.rooms[ticket.backend]
    return level
end

---Takes note of a request that runs already, whatever the limits.
---@param ticket fairkeel.Ticket
---@param now number
function Scheduler:run(ticket, now)
    self:place(ticket):start(ticket, now)
end

---@private
---@return number free Seats that no limited request holds.
---@return number lendable Seats that are neither held nor reserved.
function Scheduler:spare()
    local free, lendable = self.seats, self.seats
    for _, level in ipairs(self.ranked) do
        free = free - (level.spec.exempt and 0 or level.held)
        lendable = lendable - math.max(level.held, level.limits.reserved)
    end
    return free, lendable
end

---Whether it would fit if the other levels stopped borrowing. If not, nobody need wait for it.
---@private
---@param level fairkeel.Level
---@param width integer
---@return boolean
function Scheduler:can_gather(level, width)
    return level.held + width <= level.limits.most
        and width <= math.max(0, self.seats - self.all_reserved) + level.limits.reserved
end

---A wide waiter gathers a backend's seats as it does the policy's: ahead of later levels.
---@private
---@param now number
function Scheduler:find_gatherers(now)
    local gatherers = self.gatherers
    for room in pairs(gatherers) do
        gatherers[room] = nil
    end
    for _, level in ipairs(self.ranked) do
        for room, lane in pairs(level.blocked) do
            local ticket = room.most_seats < math.huge and level:first_in(lane, now)
            if ticket and not level.spec.exempt and precedes(ticket, gatherers[room]) then
                local width = level:width_of(ticket)
                if width > 1 and self:can_gather(level, width) then
                    gatherers[room] = ticket
                end
            end
        end
    end
end

---@private
---@param now number
---@return fairkeel.Ticket?
function Scheduler:choose(now)
    if next(self.rooms) then
        self:find_gatherers(now)
    end
    local free, lendable = self:spare()
    local chosen, chosen_fits, reserved = nil, false, nil
    for _, level in ipairs(self.ranked) do
        local ticket = level.wanted > 0 and level:candidate(now, self.gatherers)
        if ticket and (level.spec.exempt or self:can_gather(level, level:width_of(ticket))) then
            local width = level:width_of(ticket)
            local beyond = level.held + width - math.max(level.held, level.limits.reserved)
            if precedes(ticket, chosen) then
                chosen = ticket
                chosen_fits = level.spec.exempt or width <= free and beyond <= math.max(0, lendable)
            end
            if beyond <= 0 and width <= free and precedes(ticket, reserved) then
                reserved = ticket
            end
        end
    end
    -- While the chosen waiter gathers its width, the others get only what is reserved for them.
    return chosen_fits and chosen or reserved
end

---Grants all that can be granted. Due after anything has ended, or a limit has changed.
---@param now number
function Scheduler:dispatch(now)
    local ticket = self:choose(now)
    while ticket do
        ticket.width = ticket.level:width_of(ticket)
        ticket.level:start(ticket, now)
        self.outcomes:grant(ticket)
        ticket = self:choose(now)
    end
end

---Queues a request that has waited before, and so is not refused for the queue's length.
---@param ticket fairkeel.Ticket
---@param now number
function Scheduler:resume(ticket, now)
    local level = self:place(ticket)
    ticket.width = math.min(ticket.width, level.spec.flow_seats or ticket.width)
    level:enqueue(ticket, now)
end

---Grants, queues or refuses a request. Another may be refused to make room for it.
---@param ticket fairkeel.Ticket
---@param now number
---@return boolean waits
function Scheduler:ask(ticket, now)
    self:resume(ticket, now)
    self:dispatch(now)
    local level, refused = ticket.level, nil
    if ticket.tree and ticket.branch.count > level.spec.queue then
        refused = ticket
    elseif ticket.tree and level.crowd:size() > level.spec.waiters then
        refused = level.crowd:victim(ticket)
    end
    if refused then
        level:remove(refused, now)
        self.outcomes:refuse(refused, level.spec.queue == 0 and "concurrency-limit" or "queue-full")
        -- It may have been gathering seats that another can use.
        self:dispatch(now)
    end
    return ticket.tree ~= nil
end

---Frees a request's seats. It keeps its room at the backend.
---@param ticket fairkeel.Ticket
---@param now number
function Scheduler.unseat(ticket, now)
    if ticket.seat then
        ticket.level:unseat(ticket, now)
    end
end

---Ends a request that waits or runs.
---@param ticket fairkeel.Ticket
---@param now number
function Scheduler.finish(ticket, now)
    Scheduler.unseat(ticket, now)
    if ticket.tree then
        ticket.level:remove(ticket, now)
    elseif ticket.place then
        ticket.level:vacate(ticket, now)
    end
end

---@return boolean
function Scheduler:has_waiters()
    for _, level in ipairs(self.ranked) do
        if level.wanted > 0 then
            return true
        end
    end
    return false
end

return Scheduler
