-- One priority level: its seats in use, its waiters, and which of them is next.
--
-- All waiters start in one tree. One whose turn comes while its backend is full steps aside into
-- that backend's own tree, its lane. So it holds up nobody else, and the backend's room is shared
-- fairly too, whatever its flows use elsewhere.
local Crowd = require("fairkeel.flow.crowd")
local Tree = require("fairkeel.flow.tree")

-- The typical time is a running median, which a few very long requests do not move.
local FIRST_TYPICAL_S = 0.05
local LEAST_TYPICAL_S = 0.001
local TYPICAL_STEP = 1.05

---A backend's own limits, beside the policy's seats.
---@class fairkeel.Room
---@field requests integer In use.
---@field seats integer In use.
---@field waiting integer
---@field most_requests number
---@field most_seats number

---@alias fairkeel.Gatherers table<fairkeel.Room, fairkeel.Ticket> Who gathers seats there.

---@class fairkeel.Level
---@field spec fairkeel.LevelSpec
---@field limits fairkeel.LevelLimits
---@field held integer
---@field wanted integer Seats, by its waiters.
---@field crowd fairkeel.Crowd
---@field blocked table<fairkeel.Room, fairkeel.Tree> The lanes that have waiters.
---@field private tree fairkeel.Tree
---@field private lanes table<fairkeel.Room, fairkeel.Tree>
---@field private typical_s number
local Level = {}
Level.__index = Level

---@param spec fairkeel.LevelSpec
---@return fairkeel.Level
function Level.new(spec)
    return setmetatable({
        spec = spec,
        held = 0,
        wanted = 0,
        crowd = Crowd.new(),
        tree = Tree.new(spec.flow_seats),
        lanes = {},
        blocked = {},
        typical_s = FIRST_TYPICAL_S,
    }, Level)
end

---@private
---@param room fairkeel.Room
---@return fairkeel.Tree
function Level:lane(room)
    self.lanes[room] = self.lanes[room] or Tree.new(self.spec.flow_seats, self.tree)
    return self.lanes[room]
end

---@param ticket fairkeel.Ticket
---@param now number
function Level:enqueue(ticket, now)
    self.wanted, ticket.wanted = self.wanted + ticket.width, ticket.width
    if ticket.room then
        ticket.room.waiting = ticket.room.waiting + 1
    end
    ticket.tree = self.tree
    self.tree:enqueue(ticket, now)
    self.crowd:add(ticket)
end

---Call once the ticket is out of its tree.
---@private
---@param ticket fairkeel.Ticket
function Level:forget(ticket)
    local room = ticket.room
    if room then
        room.waiting = room.waiting - 1
        if ticket.tree == self.blocked[room] and ticket.tree.waiting == 0 then
            self.blocked[room] = nil
        end
    end
    self.wanted, ticket.tree = self.wanted - ticket.wanted, nil
    Crowd.remove(ticket)
end

---@param ticket fairkeel.Ticket
---@param now number
function Level:remove(ticket, now)
    ticket.tree:remove(ticket, now)
    self:forget(ticket)
end

---@param ticket fairkeel.Ticket
---@return integer
function Level:width_of(ticket)
    local width, room = math.min(ticket.width, self.limits.widest), ticket.room
    return room and math.max(1, math.min(width, room.most_seats)) or width
end

---A request that would take its level past nominal is in part a borrower. If it went first by
---priority, wide requests could keep another level from its nominal seats for ever.
---@param ticket fairkeel.Ticket
---@return integer
local function group_of(ticket)
    local level = ticket.level
    local left = level.limits.nominal - level.held
    return level.spec.exempt and 0 or left >= level:width_of(ticket) and 1 or left > 0 and 2 or 3
end

---The order in which the waiters of different levels get what is free.
---@param a fairkeel.Ticket
---@param b? fairkeel.Ticket
---@return boolean
function Level.precedes(a, b)
    if not b then
        return true
    end
    local x, y, x_group, y_group = a.level, b.level, group_of(a), group_of(b)
    if x_group ~= y_group then
        return x_group < y_group
    elseif x.spec.priority ~= y.spec.priority then
        return x.spec.priority < y.spec.priority
    end
    local x_use, y_use =
        x.held * math.max(y.limits.nominal, 1), y.held * math.max(x.limits.nominal, 1)
    return x_use < y_use or x_use == y_use and a.order < b.order
end

---@private
---@param room fairkeel.Room
---@param ticket fairkeel.Ticket
---@param gatherer? fairkeel.Ticket
---@return boolean
function Level:fits(room, ticket, gatherer)
    local seats = room.seats + self:width_of(ticket)
    if gatherer and gatherer.level ~= self and Level.precedes(gatherer, ticket) then
        seats = seats + gatherer.level:width_of(gatherer)
    end
    return room.requests < room.most_requests and (self.spec.exempt or seats <= room.most_seats)
end

---@param tree fairkeel.Tree This level's, or one of its lanes.
---@param now number
---@return fairkeel.Ticket?
function Level:first_in(tree, now)
    return tree:first(now + self.typical_s)
end

---Different trees count service differently, so between them the seats held now decide.
---@private
---@param a fairkeel.Ticket
---@param b fairkeel.Ticket
---@return boolean
function Level:holds_less(a, b)
    for depth = 1, #a.path do
        local more = self.tree:held_by(a.path, depth) - self.tree:held_by(b.path, depth)
        if more ~= 0 then
            return more < 0
        end
    end
    return a.order < b.order
end

---@param now number
---@param gatherers fairkeel.Gatherers
---@return fairkeel.Ticket? next The waiter that lacks nothing but seats, and whose turn it is.
function Level:candidate(now, gatherers)
    local tree, blocked = self.tree, self.blocked
    local best = self:first_in(tree, now)
    while best and best.room do
        local room = best.room --[[@as fairkeel.Room]]
        if not blocked[room] and self:fits(room, best, gatherers[room]) then
            break
        end
        tree:remove(best, now)
        blocked[room] = self:lane(room)
        best.tree = blocked[room]
        best.tree:enqueue(best, now)
        best = self:first_in(tree, now)
    end
    for room, lane in pairs(blocked) do
        local ticket = room.requests < room.most_requests and self:first_in(lane, now)
        if ticket and self:fits(room, ticket, gatherers[room]) then
            best = best and self:holds_less(best, ticket) and best or ticket
        end
    end
    return best
end

---A flow's limit spans its backends, so every lane must hear of its seats.
---@private
---@param ticket fairkeel.Ticket
---@param now number
function Level:review_lanes(ticket, now)
    if self.spec.flow_seats then
        for _, lane in pairs(self.blocked) do
            lane:review(ticket.path, now)
        end
    end
end

---@private
---@param tree fairkeel.Tree
---@param ticket fairkeel.Ticket
---@param now number
---@return fairkeel.Node
function Level:charge(tree, ticket, now)
    return ticket.tree == tree and tree:serve(ticket, now, self.typical_s)
        or tree:charge(ticket, now)
end

---For the candidate, or for a request that runs already.
---@param ticket fairkeel.Ticket
---@param now number
function Level:start(ticket, now)
    local room = ticket.room
    self.held, ticket.started_at = self.held + ticket.width, now
    ticket.seat = self:charge(self.tree, ticket, now)
    if room then
        room.requests, room.seats = room.requests + 1, room.seats + ticket.width
        ticket.place = self:charge(self:lane(room), ticket, now)
    end
    if ticket.tree then
        self:forget(ticket)
    end
    self:review_lanes(ticket, now)
end

---@param ticket fairkeel.Ticket
---@param now number
function Level:unseat(ticket, now)
    self.held = self.held - ticket.width
    self.tree:discharge(assert(ticket.seat), ticket.width, now)
    ticket.seat = nil
    self:review_lanes(ticket, now)
    if ticket.room then
        ticket.room.seats = ticket.room.seats - ticket.width
    end
    local step = now - ticket.started_at > self.typical_s and TYPICAL_STEP or 1 / TYPICAL_STEP
    self.typical_s = math.max(LEAST_TYPICAL_S, self.typical_s * step)
end

---@param ticket fairkeel.Ticket
---@param now number
function Level:vacate(ticket, now)
    local room = assert(ticket.room)
    room.requests = room.requests - 1
    self:lane(room):discharge(assert(ticket.place), ticket.width, now)
    ticket.place = nil
end

return Level
