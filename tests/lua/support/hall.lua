-- A scheduler on a fake clock, with groups of clients that each send one request after another.
local Scheduler = require("fairkeel.flow.scheduler")
local heap = require("fairkeel.flow.heap")
local policies = require("support.policies")

local Hall = {}
Hall.__index = Hall

function Hall.new(seats, levels, rooms)
    local self = setmetatable({ now = 1000, order = 0, events = {}, groups = {}, grants = 0 }, Hall)
    self.levels = policies.levels(levels)
    self.scheduler = Scheduler.new(self.levels, policies.limits(self.levels, seats, rooms), self)
    return self
end

function Hall:limit(seats, rooms)
    self.scheduler:limit(policies.limits(self.levels, seats, rooms))
    self.scheduler:dispatch(self.now)
end

function Hall:after(seconds, action)
    self.order = self.order + 1
    heap.push(self.events, { base = self.now + seconds, order = self.order, action = action })
end

function Hall:advance(to)
    for _, group in ipairs(self.groups) do
        group.seat_s = group.seat_s + group.held * (to - self.now)
    end
    self.now = to
end

function Hall:pass(seconds)
    local deadline = self.now + seconds
    while self.events[1] and self.events[1].base <= deadline do
        local event = self.events[1]
        heap.remove(self.events, event)
        self:advance(event.base)
        event.action()
    end
    self:advance(deadline)
end

-- A request of this kind: its `level`, `backend`, `width`, and `flow` (keys, or a function that
-- gives them). It runs until it is finished, unless it has a `duration_s`.
function Hall:ask(kind)
    self.order = self.order + 1
    local flow = type(kind.flow) == "function" and kind.flow() or kind.flow or { "-" }
    local ticket = {
        level_name = kind.level or "catch-all",
        backend = kind.backend or "api",
        flow = flow,
        width = kind.width or 1,
        order = self.order,
        kind = kind,
        state = "waiting",
        grants_before = self.grants,
    }
    self.scheduler:ask(ticket, self.now)
    return ticket
end

function Hall:ask_many(count, kind)
    local tickets = {}
    for i = 1, count do
        tickets[i] = self:ask(kind)
    end
    return tickets
end

function Hall:finish(ticket)
    local kind = ticket.kind
    if kind.held and ticket.state == "running" then
        kind.held = kind.held - ticket.width
    end
    ticket.state = "ended"
    Scheduler.finish(ticket, self.now)
    self.scheduler:dispatch(self.now)
end

function Hall:grant(ticket)
    local kind = ticket.kind
    ticket.state, ticket.overtaken = "running", self.grants - ticket.grants_before
    self.grants = self.grants + 1
    if kind.held then
        kind.held, kind.served = kind.held + ticket.width, kind.served + 1
        kind.peak = math.max(kind.peak, kind.held)
        kind.most_overtaken = math.max(kind.most_overtaken, ticket.overtaken)
    end
    if kind.duration_s then
        local jitter = kind.is_exact and 1 or 0.5 + math.random()
        self:after(kind.duration_s * jitter, function()
            self:finish(ticket)
            self:send(kind, kind.think_s)
        end)
    end
end

function Hall.refuse(_, ticket, reason)
    ticket.state = reason
end

function Hall:send(group, delay_s)
    self:after(delay_s or 0, function()
        if group.held and not group.is_stopped then
            self:ask(group)
        end
    end)
end

-- Starts `count` clients. The kind comes back as the group, which counts what they got.
function Hall:clients(count, group)
    group.held, group.peak, group.seat_s, group.served, group.most_overtaken = 0, 0, 0, 0, 0
    table.insert(self.groups, group)
    for _ = 1, count do
        self:send(group)
    end
    return group
end

-- Lets time pass, and sets each group's `seats` to its mean over that time.
function Hall:measure(seconds)
    for _, group in ipairs(self.groups) do
        group.seat_s, group.served, group.most_overtaken = 0, 0, 0
    end
    self:pass(seconds)
    for _, group in ipairs(self.groups) do
        group.seats = group.seat_s / seconds
    end
end

function Hall:held(level)
    return self.scheduler.levels[level or "catch-all"].held
end

-- A stream of flows that never come back.
function Hall.new_keys(...)
    local count, above = 0, { ... }
    return function()
        count = count + 1
        local flow = { unpack(above) }
        table.insert(flow, "new" .. count)
        return flow
    end
end

return Hall
