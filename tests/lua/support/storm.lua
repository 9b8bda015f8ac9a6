-- Workers that admit random requests while things go wrong, and a watch on what really runs.
local Buckets = require("fairkeel.flow.buckets")
local Dict = require("support.fake_dict")
local Mail = require("fairkeel.flow.mail")
local Office = require("support.office")
local policies = require("support.policies")

local pick = policies.pick

local WORKERS = 3
local CALL_S = 0.0005
local BACKENDS = { free = {}, tight = { uses = true } }

local Storm = {}
Storm.__index = Storm

function Storm.new(seen)
    local self =
        setmetatable({ office = Office.new(), seen = seen, workers = {}, dead = {} }, Storm)
    -- Each of `terms` is a policy and its limits. None before `in_force` may be applied any more.
    self.terms, self.in_force, self.running, self.load = {}, 1, {}, pick(1, 2, 4)
    self:change_rules()
    -- The very first term needs room in the dict.
    self.office:arbiter()
    for i = 1, WORKERS do
        self.workers[i] = self:spawn()
    end
    self.leader = self.workers[1]
    return self
end

function Storm:saw(event)
    self.seen[event] = (self.seen[event] or 0) + 1
end

function Storm:change_limits()
    local office = self.office
    local limits = office:limit(pick(3, 4, 6, 9), { tight = { requests = pick(1, 2, 5) } })
    table.insert(self.terms, { policy = office.policy, limits = limits })
end

-- Every level can always run something, so that every waiter has a right to an answer.
function Storm:change_rules(is_dry)
    local levels = { ["catch-all"] = {}, web = {}, ops = { exempt = true } }
    for _, name in ipairs({ "catch-all", "web" }) do
        levels[name] = {
            shares = 30,
            lendable = pick(0, 50, 100),
            borrowing = pick(nil, 0, 50),
            flow_seats = pick(nil, 1, 2),
            queue = pick(0, 2, 50, 50),
            waiters = pick(3, 50),
        }
    end
    self.office:publish({ seats = 1, levels = levels, dry_run = is_dry or false }, BACKENDS)
    self:change_limits()
end

-- The most that any terms allow which may have applied to a request.
function Storm:most(pass, read)
    local most = -math.huge
    for i = pass.since, #self.terms do
        most = math.max(most, read(self.terms[i].limits, self.terms[i].policy) or math.huge)
    end
    return most
end

function Storm:start(pass)
    local name = pass.level_name
    if pass.is_dry then
        return self:saw("dry run")
    end
    pass.seats = math.min(pass.width, -self:most(pass, function(limits, policy)
        return -math.min(limits.levels[name].widest, policy.levels[name].flow_seats or math.huge)
    end))
    self.running[pass] = true
    local function require_within(what, read, amount_of)
        local sum = 0
        for other in pairs(self.running) do
            sum = sum + (amount_of(other) or 0)
        end
        assert(sum <= self:most(pass, read), "more runs than is allowed: " .. what)
    end
    if pass.backend == "tight" then
        require_within("backend", function(limits)
            return limits.rooms.tight.requests
        end, function(other)
            return other.backend == "tight" and 1
        end)
    end
    if name == "ops" then
        return
    end
    require_within("policy", function(limits)
        return limits.seats
    end, function(other)
        return other.level_name ~= "ops" and other.seats
    end)
    require_within("level", function(limits)
        return limits.levels[name].most
    end, function(other)
        return other.level_name == name and other.seats
    end)
    require_within("flow", function(_, policy)
        return policy.levels[name].flow_seats
    end, function(other)
        return other.level_name == name and other.flow_text == pass.flow_text and other.seats
    end)
end

function Storm:enter(worker)
    local pass = self.office:pass({
        policy = worker.policy,
        level = pick("catch-all", "catch-all", "catch-all", "web", "web", "web", "ops"),
        backend = pick("free", "free", "tight"),
        flow = pick("x", "x", "y", "z"),
        width = pick(1, 1, 1, 2),
    })
    pass.since = self.in_force
    worker.desk:enter(pass)
    table.insert(worker.passes, pass)
    if pass.state == "running" then
        self:saw(pass.buckets and "walk-in" or "exempt or dry")
        return self:start(pass)
    end
    pass.bell = {
        post = function()
            assert(not pass.is_answered, "a waiter was answered twice")
            pass.is_answered = true
            self:saw(pass.refusal and "refusal" or pass.is_repeated and "late grant" or "grant")
            return pass.refusal or self:start(pass)
        end,
    }
end

-- Once the storm is over no waiter gives up, so each must be answered.
function Storm:leave(worker)
    local place = math.random(#worker.passes + 1)
    local pass = worker.passes[place]
    if not pass or pass.state == "waiting" and (self.is_over or math.random(4) > 1) then
        return
    elseif pass.state == "running" and math.random(8) == 1 then
        pass.seats = 0
        worker.desk:unseat(pass)
    else
        self.running[pass] = nil
        worker.desk:leave(pass)
        table.remove(worker.passes, place)
    end
end

function Storm:lead(worker)
    local office = self.office
    if worker == self.leader then
        worker.arbiter = worker.arbiter or office:arbiter()
    elseif not worker.clings_until or office.now > worker.clings_until then
        worker.arbiter = nil
    end
    local arbiter, newest = worker.arbiter, #self.terms
    if arbiter and math.random(3) > 1 then
        arbiter:pass()
    elseif arbiter then
        arbiter:review()
        -- This is when a proxy tells the allocator that it keeps to its new grant.
        self.in_force = arbiter:knows_all() and math.max(self.in_force, newest) or self.in_force
    end
end

function Storm:act(worker)
    local dice = math.random(20)
    Office.pause()
    if dice <= 6 and not self.is_over and #worker.passes < self.load then
        self:enter(worker)
    elseif dice <= 9 then
        self:leave(worker)
    elseif dice <= 13 then
        worker.desk:collect()
    elseif dice <= 19 then
        self:lead(worker)
    else
        worker.policy = self.office.policy
        if worker.desk.has_lost_mail and math.random(4) == 1 then
            worker.desk.has_lost_mail, self.office.epoch = false, self.office.epoch + 1
        end
    end
end

function Storm:spawn()
    local worker = { passes = {}, policy = self.office.policy, wakes_at = 0 }
    worker.desk, worker.id = self.office:desk()
    worker.thread = coroutine.create(function()
        while true do
            self:act(worker)
        end
    end)
    return worker
end

function Storm:kill()
    local place = math.random(WORKERS)
    local victim = self.workers[place]
    for pass in pairs(self.running) do
        self.running[pass] = victim.desk.passes[pass.id] ~= pass or nil
    end
    self.dead[victim.id], self.workers[place] = self.office.now + 0.2, self:spawn()
    self.leader = victim == self.leader and pick(unpack(self.workers)) or self.leader
end

function Storm:depose()
    self.leader.clings_until = self.office.now + pick(0.05, 0.3, 0.6)
    self.leader = pick(unpack(self.workers))
end

function Storm:fill_dict()
    local office, odds, left = self.office, pick(1, 3, 10), pick(1, 1, 5, 50)
    -- Entries differ in size, so one kind may not fit while others do.
    local full_until, kind = office.now + 0.5, pick("", " in$", " in$", " out ", " bucket ")
    function office.refuses(key)
        local is_full = left > 0 and office.now < full_until
        local is_refused = is_full and key:find(kind) and math.random(odds) == 1
        left = left - (is_refused and 1 or 0)
        return is_refused
    end
end

function Storm:run_dry()
    self:change_rules(not self.office.policy.dry_run)
end

-- Lets one worker make a few dict calls, and now and then holds it up for long.
function Storm:step()
    local office, worker = self.office, self.workers[math.random(WORKERS)]
    for _ = 1, office.now >= worker.wakes_at and pick(1, 1, 2, 8) or 0 do
        local ok, fault = coroutine.resume(worker.thread)
        if not ok then
            error(debug.traceback(worker.thread, fault), 0)
        end
    end
    office.now = office.now + CALL_S
    if not self.is_over and math.random(200) == 1 then
        worker.wakes_at = office.now + 0.05 * math.random()
    end
    for id, noticed_at in pairs(self.dead) do
        if office.now >= noticed_at then
            self.dead[id] = nil
            office:bury(id)
        end
    end
end

-- Each mishap is the name of a method.
function Storm:rage(seconds, mishaps)
    for _ = 1, seconds / CALL_S do
        if mishaps[1] and math.random(400) == 1 then
            self[pick(unpack(mishaps))](self)
            -- Mishaps that come together are the worst.
            if math.random(2) == 1 then
                self[pick(unpack(mishaps))](self)
            end
        end
        self:step()
    end
end

-- What keeps it from being at rest, if anything does.
function Storm:unrest()
    local office, arbiter = self.office, self.leader.arbiter
    for _, worker in ipairs(self.workers) do
        if worker.passes[1] or worker.desk.waiting ~= 0 or next(worker.desk.passes) then
            return "a request has no answer"
        end
    end
    if not (arbiter and arbiter:knows_all()) or next(arbiter.cases) or arbiter:has_waiters() then
        return "the arbiter is not done"
    end
    local dict, policy, full = office.dict, office.policy, Dict.new(office.clock)
    if not dict:get(Mail.new(dict, Mail.current_term(dict)):gate(policy)) then
        return "the gate is shut"
    end
    Buckets.new(full, arbiter.generation, policy):limit(office.limits[policy])
    for _, key in ipairs(dict:get_keys()) do
        local level = key:match("^" .. arbiter.generation .. " bucket shop flow (%S+)")
        full:safe_set(key, level and policy.levels[level].flow_seats or full:get(key))
    end
    for _, key in ipairs(full:get_keys()) do
        if dict:get(key) ~= full:get(key) then
            return "a bucket is not full: " .. key
        end
    end
end

function Storm:calm_down()
    self.is_over = true
    self:rage(0.7, {})
    for _ = 1, 50 do
        if not self:unrest() then
            return
        end
        self:rage(0.1, {})
    end
    error(self:unrest())
end

return Storm
