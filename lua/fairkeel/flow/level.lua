-- One priority level: its seats in use, its waiters, and which of them is next.
--
-- All waiters start in one tree. One whose turn comes while its backend is full steps aside into
-- that backend's own tree, so it holds up nobody else, and the backend's room is shared fairly too.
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

---@class fairkeel.Level
---@field spec fairkeel.LevelSpec
---@field limits fairkeel.LevelLimits
---@field held integer
---@field wanted integer Seats, by its waiters.
---@field crowd fairkeel.Crowd
---@field private tree fairkeel.Tree
---@field private lanes table<fairkeel.Room, fairkeel.Tree>
---@field private blocked table<fairkeel.Room, fairkeel.Tree> The lanes that have waiters.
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
    self.lanes[room] = self.lanes[room] or Tree.new()
    return self.lanes[room]
end

---@param ticket fairkeel.Ticket
---@param now number
---@return integer in_flow The waiters of its flow, itself included.
function Level:enqueue(ticket, now)
    self.wanted, ticket.wanted = self.wanted + ticket.width, ticket.width
    if ticket.room then
        ticket.room.waiting = ticket.room.waiting + 1
    end
    ticket.tree = self.tree
    self.tree:enqueue(ticket, now)
    return self.crowd:add(ticket)
end

---Call once the ticket is out of its tree.
---@private
---@param ticket fairkeel.Ticket
function Level:forget(ticket)
    local room = ticket.room
    self.wanted, ticket.tree = self.wanted - ticket.wanted, nil
    Crowd.remove(ticket)
    if room then
        room.waiting = room.waiting - 1
        self:note_lane(room)
    end
end

---@private
---@param room fairkeel.Room
function Level:note_lane(room)
    local lane = self.lanes[room]
    self.blocked[room] = lane and lane.waiting > 0 and lane or nil
end

---@param ticket fairkeel.Ticket
---@param now number
function Level:remove(ticket, now)
    ticket.tree:remove(ticket, now)
    self:forget(ticket)
end

---@private
---@param ticket fairkeel.Ticket
---@param tree fairkeel.Tree
---@param now number
function Level:move(ticket, tree, now)
    ticket.tree:remove(ticket, now)
    ticket.tree = tree
    tree:enqueue(ticket, now)
    self:note_lane(assert(ticket.room))
end

---@param ticket fairkeel.Ticket
---@return integer
function Level:width_of(ticket)
    return math.min(ticket.width, self.limits.widest)
end

---@private
---@param room fairkeel.Room
---@param ticket fairkeel.Ticket
---@return boolean
function Level:fits(room, ticket)
    return room.requests < room.most_requests
        and (self.spec.exempt or room.seats + self:width_of(ticket) <= room.most_seats)
end

---@private
---@param horizon number
---@return fairkeel.Ticket? oldest Of those that stepped aside and now have room.
function Level:unblocked(horizon)
    local oldest
    for room, lane in pairs(self.blocked) do
        local ticket = room.requests < room.most_requests and lane:first(horizon)
        if ticket and self:fits(room, ticket) and (not oldest or ticket.order < oldest.order) then
            oldest = ticket
        end
    end
    return oldest
end

---@param now number
---@return fairkeel.Ticket? next The waiter that lacks nothing but seats, and whose turn it is.
function Level:candidate(now)
    local tree, horizon = self.tree, now + self.typical_s
    -- Nothing is granted meanwhile, so no waiter moves twice.
    for _ = 0, self.crowd:size() do
        local ticket = self:unblocked(horizon)
        if ticket and tree:has_room_for(ticket) then
            return ticket
        elseif ticket then
            self:move(ticket, tree, now)
        else
            ticket = tree:first(horizon)
            local room = ticket and ticket.room
            if not (ticket and room) or not self.blocked[room] and self:fits(room, ticket) then
                return ticket
            end
            self:move(ticket, self:lane(room), now)
        end
    end
    return nil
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
end

---@param ticket fairkeel.Ticket
---@param now number
function Level:unseat(ticket, now)
    self.held = self.held - ticket.width
    self.tree:discharge(assert(ticket.seat), ticket.width, now)
    ticket.seat = nil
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
