-- The scheduler under random events, with each decision checked by the plain model. The order
-- within a level is left open here: the model sees whom each level puts forward, and checks only
-- that it may. How fair that order is, fairness_spec.lua measures.
local Model = require("support.seat_model")
local Scheduler = require("fairkeel.flow.scheduler")
local policies = require("support.policies")

local pick = policies.pick

local Trial = {}
Trial.__index = Trial

-- Not luassert, which would take most of the time.
local function check(holds, message)
    if not holds then
        error(message, 2)
    end
end

function Trial.new(has_rooms, widest, seen)
    local self = setmetatable({ now = 1000, order = 0, widest = widest, seen = seen }, Trial)
    self.levels, self.names = policies.random_levels()
    self.has_rooms, self.nominees, self.was_full = has_rooms, {}, {}
    self.model = Model.new(self.levels, self:random_limits())
    self.scheduler = Scheduler.new(self.levels, self.model.limits, self)
    for name, level in pairs(self.scheduler.levels) do
        local candidate = level.candidate
        function level.candidate(...)
            local ticket = candidate(...)
            self.nominees[name] = ticket and ticket.request
            return ticket
        end
    end
    return self
end

function Trial:random_limits()
    local rooms = self.has_rooms
        and {
            a = { requests = pick(0, 1, 2, 4, 100) },
            b = { seats = pick(0, 2, 4, 6, 100) },
            c = { requests = pick(1, 3, 100), seats = pick(3, 5, 100) },
        }
    return policies.limits(self.levels, pick(0, 1, 2, 3, 5, 8, 8, 12, 12, 20), rooms or nil)
end

function Trial:saw(event)
    self.seen[event] = (self.seen[event] or 0) + 1
end

-- Whom the model would let run, of those that the levels last put forward.
function Trial:expected()
    local model, nominees = self.model, {}
    for _, request in ipairs(model.waiting) do
        local nominee = self.nominees[request.level]
        if nominee == request then
            check(not model:is_flow_full(request), "a full flow was put forward")
            check(model:fits_room(request, model:width_of(request)), "a full backend holds up")
            nominees[request.level] = request
        elseif not nominee then
            check(model:has_excuse(request), "a waiter that could run was passed over")
        end
        local room = model.limits.rooms[request.backend]
        if room and ((room.seats or 100) < 100 or (room.requests or 100) < 100) then
            self.was_full[request.backend] = true
        end
    end
    return model:choose(nominees)
end

function Trial:grant(ticket)
    local model, request = self.model, ticket.request
    check(model:allows(request), "a limit was passed")
    check(request == self:expected(), "the wrong level was chosen")
    check(ticket.width == model:width_of(request), "the width is wrong")
    for _, elder in ipairs(model:elders(request)) do
        local is_aside = elder.backend ~= request.backend and self.was_full[elder.backend]
        check(is_aside, "a flow is out of order")
        self:saw("passing")
    end
    check(Model.drop(model.waiting, request), "it was not waiting")
    request.width = ticket.width
    table.insert(model.running, request)
    self:saw(request.order < self.order and "grant after a wait" or "grant")
end

function Trial:refuse(ticket, reason)
    local model, request, newcomer = self.model, ticket.request, self.newcomer
    local level = self.levels[newcomer.level]
    check(not self:expected(), "one was refused while another could run")
    check(reason == (level.queue == 0 and "concurrency-limit" or "queue-full"), "wrong reason")
    if model:waiting_beside(newcomer, level.depth) > level.queue then
        check(request == newcomer, "a full flow must refuse its newcomer")
    else
        check(model:waiting_beside(newcomer, 0) > level.waiters, "there was room to wait")
        local is_last, has_equal = model:is_last_of_longest(request)
        check(is_last and request.level == newcomer.level, "the longest flow was spared")
        check(request ~= newcomer or not has_equal, "the newcomer lost a tie")
        self:saw("eviction")
    end
    check(Model.drop(model.waiting, request), "it was not waiting")
    self:saw(reason)
end

function Trial:ask()
    local model, name, flow = self.model, pick(unpack(self.names)), {}
    local level = self.levels[name]
    for depth = 1, level.depth do
        flow[depth] = pick("x", "x", "y", "z")
    end
    self.order = self.order + 1
    local backend, width = pick("a", "b", "c", "d"), pick(1, math.random(self.widest))
    local request =
        { level = name, backend = backend, flow = flow, width = width, order = self.order }
    request.ticket = {
        level_name = name,
        backend = backend,
        flow = flow,
        width = width,
        order = self.order,
        request = request,
    }
    table.insert(model.waiting, request)
    self.newcomer = request
    local waits = self.scheduler:ask(request.ticket, self.now)
    check(waits == (model.waiting[#model.waiting] == request), "the answer is wrong")
    check(model:waiting_beside(request, level.depth) <= level.queue, "a flow is too long")
    check(model:waiting_beside(request, 0) <= level.waiters, "a level has too many waiters")
end

function Trial:finish(list)
    local request = list[1] and table.remove(list, math.random(#list))
    for _ = 1, request and pick(1, 1, 2) or 0 do
        Scheduler.finish(request.ticket, self.now)
    end
end

function Trial:unseat()
    local request = self.model.running[math.random(#self.model.running + 1)]
    if request then
        request.is_unseated = true
        Scheduler.unseat(request.ticket, self.now)
    end
end

function Trial:dispatch()
    self.scheduler:dispatch(self.now)
    self:check_settled()
end

function Trial:check_settled()
    local model = self.model
    check(not self:expected(), "a seat idles")
    check(self.scheduler:has_waiters() == (#model.waiting > 0), "waiters are miscounted")
    for name, level in pairs(self.scheduler.levels) do
        check(level.held == model:held("level", name), "seats are miscounted")
    end
end

function Trial:step(pressure)
    local model, dice = self.model, math.random(100)
    self.now = self.now + pick(0, 0.001, 0.02, 1)
    if dice <= pressure then
        self:ask()
        return self:check_settled()
    elseif dice <= 88 then
        for _ = 1, pick(1, 1, 1, 3) do
            self:finish(model.running)
        end
    elseif dice <= 94 then
        self:finish(model.waiting)
    elseif dice <= 98 then
        self:unseat()
    else
        model.limits = self:random_limits()
        self.scheduler:limit(model.limits)
    end
    self:dispatch()
end

function Trial:drain()
    local model = self.model
    while model.running[1] or model.waiting[1] do
        self:finish(model.running[1] and model.running or model.waiting)
        self:dispatch()
    end
    for _, level in pairs(self.scheduler.levels) do
        check(not level.tree.root.children and not level.crowd.root.children, "a node is left")
        check(not next(level.blocked), "a lane is left")
        for _, lane in pairs(level.lanes) do
            check(not lane.root.children, "a lane's node is left")
        end
    end
    for _, room in pairs(self.scheduler.rooms) do
        check(room.requests == 0 and room.seats == 0 and room.waiting == 0, "a room is in use")
    end
end

local function run_trials(has_rooms, widest)
    local seen = {}
    for seed = 1, 100 do
        math.randomseed(seed)
        local trial = Trial.new(has_rooms, widest, seen)
        local ok, fault = xpcall(function()
            for step = 1, 300 do
                trial:step(step % 150 < 100 and 70 or 30)
            end
            trial:drain()
        end, debug.traceback)
        assert(ok, ("seed %d: %s"):format(seed, fault))
    end
    local events = { "grant after a wait", "eviction", "queue-full", "concurrency-limit" }
    for _, event in ipairs(events) do
        assert.is_true((seen[event] or 0) > 100, "too few of: " .. event)
    end
    return seen
end

describe("the scheduler decides as the plain model does", function()
    it("for requests of one seat", function()
        assert.is_nil(run_trials(false, 1).passing)
    end)

    it("for wide requests", function()
        assert.is_nil(run_trials(false, 5).passing)
    end)

    it("for backends that fill up", function()
        assert.is_true(run_trials(true, 1).passing > 100)
    end)

    it("for wide requests to backends that fill up", function()
        assert.is_true(run_trials(true, 5).passing > 100)
    end)
end)
