-- Desks and their arbiter, one step at a time.
local Model = require("support.seat_model")
local Office = require("support.office")
local policies = require("support.policies")
local report = require("fairkeel.flow.report")

local pick = policies.pick

local office, arbiter, desks

local function settle()
    for _ = 1, 2 do
        arbiter:review()
        for _, desk in ipairs(desks) do
            desk:collect()
        end
    end
end

local function open(seats, policy, backends, rooms)
    office = Office.new()
    office:publish(policy or {}, backends)
    office:limit(seats, rooms)
    desks = { office:desk(), (office:desk()) }
    arbiter = office:arbiter()
    settle()
end

local function enter(request, desk)
    local pass = office:pass(request or {})
    office.now = office.now + 0.001
    pass.desk = desks[desk or 1]
    pass.desk:enter(pass)
    return pass
end

local function ask(request, desk)
    local pass = enter(request, desk)
    settle()
    return pass
end

local function leave(pass)
    pass.desk:leave(pass)
    settle()
end

local function states(...)
    local all = {}
    for i, pass in ipairs({ ... }) do
        all[i] = pass.refusal or pass.state
    end
    return table.concat(all, " ")
end

-- Lets something happen just before the first dict call on a key that matches.
local function before_touching(pattern, action)
    function office.call(_, method, key, value)
        if tostring(key):find(pattern) then
            office.call = nil
            action()
        end
        return Office.call(office, method, key, value)
    end
end

local function refuse_once(pattern)
    function office.refuses(key)
        office.refuses = not key:find(pattern) and office.refuses or nil
        return not office.refuses
    end
end

local function later()
    office.now = office.now + 1
    settle()
end

describe("free seats", function()
    it("are taken without the arbiter, and the last by one worker only", function()
        open(2)
        assert.equal("running running waiting", states(enter(), enter({}, 2), enter()))
    end)

    it("are not taken past a waiter, and are again once none is left", function()
        open(2)
        local first, wide = ask(), ask({ width = 2 })
        local narrow = ask({}, 2)
        assert.equal("waiting waiting", states(wide, narrow))
        leave(first)
        leave(wide)
        assert.equal("running running", states(narrow, enter()))
    end)

    it("come back as the holders of a shrunken reserve leave", function()
        open(8, { levels = { a = { lendable = 0 }, b = {} } })
        local wide = ask({ level = "a", width = 4 })
        office:limit(4)
        settle()
        local early = enter({ level = "b" })
        assert.equal("waiting", early.state)
        leave(early)
        leave(wide)
        assert.equal("running running", states(enter({ level = "b" }), enter({ level = "b" })))
    end)

    it("are not counted twice while they move into a reserve", function()
        open(4, { levels = { a = { lendable = 50 }, b = {} } })
        ask({ level = "b", width = 2 })
        office:limit(4).levels.a.reserved = 2
        local a, b
        before_touching(" shared$", function()
            a, b = enter({ level = "a", width = 2 }), enter({ level = "b" })
        end)
        settle()
        assert.equal("running waiting", states(a, b))
    end)

    it("are not given out again if they were taken just as the rules changed", function()
        open(1)
        local old, early = office.policy, nil
        office:publish({})
        office:limit(1)
        before_touching("^generation$", function()
            early = enter({ policy = old })
        end)
        arbiter:pass()
        assert.equal("running waiting", states(early, enter({}, 2)))
    end)

    it("are never taken against the plain model, whatever the limits have been", function()
        local walk_ins = 0
        for seed = 1, 150 do
            math.randomseed(seed)
            local levels, names = policies.random_levels(1)
            for _, level in pairs(levels) do
                level.queue = 0
            end
            local function rooms()
                local tight = { requests = pick(0, 2, 5), seats = pick(3, 6) }
                return { api = { seats = 100 }, tight = tight }
            end
            local backends = { api = {}, tight = { uses = true } }
            open(pick(3, 6, 12), { seats_per_endpoint = 3, levels = levels }, backends, rooms())
            local model = Model.new(levels, office.limits[office.policy])
            for _ = 1, 150 do
                local dice, running = math.random(30), model.running
                if dice <= 16 then
                    local level, flow = pick(unpack(names)), pick("x", "y")
                    local backend, width = pick("api", "api", "tight"), pick(1, 1, 2, 3)
                    local pass =
                        enter({ level = level, backend = backend, flow = flow, width = width })
                    local request =
                        { level = level, backend = backend, flow = { flow }, width = width }
                    local is_allowed = model:allows(request) and not model:is_flow_full(request)
                    local has_walked_in = pass.buckets ~= nil
                    settle()
                    assert((pass.state == "running") == is_allowed, "seed " .. seed)
                    request.pass, request.width =
                        pass, has_walked_in and pass.width or model:width_of(request)
                    running[#running + 1] = is_allowed and request or nil
                    walk_ins = walk_ins + (has_walked_in and 1 or 0)
                elseif dice < 30 and running[1] then
                    leave(table.remove(running, math.random(#running)).pass)
                else
                    model.limits = office:limit(pick(3, 6, 12), rooms())
                    settle()
                end
            end
        end
        assert.is_true(walk_ins > 3000)
    end)
end)

describe("waiters", function()
    it("form one queue over all workers, and are rung", function()
        open(1)
        local first, second, third = ask(), enter({}, 2), enter({}, 1)
        second.bell = { post = spy.new(function() end) }
        leave(first)
        assert.equal("running waiting", states(second, third))
        assert.spy(second.bell.post).was_called(1)
    end)

    it("hear why they are refused", function()
        open(0, { levels = { none = { queue = 0 }, short = { queue = 1 } } })
        assert.equal(
            "concurrency-limit waiting queue-full",
            states(ask({ level = "none" }), ask({ level = "short" }), ask({ level = "short" }))
        )
        assert.equal(1, desks[1].waiting)
    end)

    it("give back a seat that was granted just as they gave up", function()
        open(1)
        local first, second, third = ask(), ask({}, 2), ask()
        desks[1]:leave(first)
        arbiter:pass()
        leave(second)
        assert.equal("ended running", states(second, third))
    end)

    it("get a stream's seat, but not its share of a budget", function()
        open(1, {}, { api = { uses = true }, other = {} }, { api = { requests = 1 } })
        local stream, same, other = ask(), ask(), ask({ backend = "other" })
        desks[1]:unseat(stream)
        arbiter = office:arbiter()
        settle()
        assert.equal("waiting running", states(same, other))
    end)

    it("get the seats of a killed worker", function()
        open(2)
        ask({ width = 2 }, 2)
        local waiter = ask()
        desks[2] = nil
        office:bury(2)
        later()
        assert.equal("running", waiter.state)
    end)

    it("keep their order under a new arbiter, which first hears every worker", function()
        open(1)
        local first, second, third = ask({}, 2), ask({}, 2), ask({}, 1)
        arbiter = office:arbiter()
        desks[1]:collect()
        arbiter:review()
        desks[1]:collect()
        assert.same({ "waiting", false }, { third.state, arbiter:knows_all() })
        leave(first)
        assert.equal("running waiting", states(second, third))
    end)

    it("keep their places when their level is removed and the queue is shortened", function()
        open(1, { levels = { old = {} } })
        local old = { level = "old" }
        local first, second, third = ask(old), ask(old, 2), ask(old)
        office:publish({ levels = { ["catch-all"] = { queue = 1 } } })
        office:limit(1)
        assert.equal("waiting waiting queue-full", states(second, third, ask()))
        leave(first)
        assert.equal("running waiting", states(second, third))
    end)

    it("run when their policy is removed", function()
        open(0)
        local waiter = ask()
        office.rules = { policies = {}, by_backend = {} }
        settle()
        assert.equal("running", waiter.state)
    end)

    it("are not let through for using rules that the arbiter has yet to see", function()
        open(0)
        local with_policy = office.rules
        office.rules = { policies = {}, by_backend = {} }
        settle()
        office.rules = with_policy
        local waiter = enter()
        arbiter:pass()
        desks[1]:collect()
        assert.equal("waiting", waiter.state)
    end)

    it("are not let through when the rules change twice in one pass", function()
        open(0)
        local with_policy, waiter = office.rules, nil
        office.rules = { policies = {}, by_backend = {} }
        before_touching("^2 bucket", function()
            office.rules = with_policy
            waiter = enter()
        end)
        arbiter:pass()
        desks[1]:collect()
        assert.equal("waiting", waiter.state)
    end)

    it("are served though a deposed arbiter sees new rules first", function()
        open(1)
        local deposed = arbiter
        arbiter = office:arbiter()
        settle()
        local first, second = ask(), ask({}, 2)
        desks[1]:leave(first)
        office:publish({})
        office:limit(1)
        deposed:pass()
        settle()
        assert.equal("running", second.state)
    end)
end)

describe("with a full dict", function()
    it("no request runs of which the arbiter could not be told", function()
        open(1)
        refuse_once(" in$")
        local untold = enter()
        assert.equal("waiting running", states(untold, ask({}, 2)))
        assert.is_true(desks[1].has_lost_mail)
    end)

    it("a new arbiter gives away no seat that it could not be told of", function()
        open(1)
        local first, waiter = ask(), ask({}, 2)
        arbiter = office:arbiter()
        refuse_once(" in$")
        settle()
        assert.equal("running waiting", states(first, waiter))
        assert.is_true(desks[1].has_lost_mail)
    end)

    it("no seat is taken that the buckets could not be charged for", function()
        open(1, { levels = { ["catch-all"] = { flow_seats = 1 } } })
        local first, waiter = ask(), ask({ flow = "new" })
        refuse_once(" flow ")
        leave(first)
        assert.equal("running waiting", states(waiter, ask()))
    end)

    it("an answer that was lost is given again", function()
        open(1)
        local first, waiter = ask(), ask({}, 2)
        refuse_once(" out ")
        leave(first)
        assert.equal("waiting", waiter.state)
        later()
        assert.equal("running", waiter.state)
    end)
end)

describe("a flow's own limit", function()
    it("holds while a new arbiter is deleting the old buckets", function()
        open(5, { levels = { ["catch-all"] = { flow_seats = 1 } } })
        ask()
        office.dict:incr("generation", 1)
        for _, key in ipairs(office.dict:get_keys()) do
            if key:find(" flow ") then
                office.dict:delete(key)
            end
        end
        assert.equal("waiting", enter({}, 2).state)
    end)
end)

describe("the arbiter", function()
    it("polls fast while anybody waits, slowly under traffic, and not at all when idle", function()
        open(1)
        later()
        assert.is_nil(arbiter:pause())
        local first = ask()
        local calm_s, second = arbiter:pause(), ask()
        later()
        assert.is_true(arbiter:pause() < calm_s)
        leave(first)
        leave(second)
        later()
        assert.is_nil(arbiter:pause())
    end)

    it("leaves no keys behind over changes of term and rules", function()
        open(1)
        local count = #office.dict:get_keys()
        for _ = 1, 5 do
            leave(ask())
            arbiter = office:arbiter()
            office:publish({})
            office:limit(1)
            settle()
        end
        assert.equal(count, #office.dict:get_keys())
    end)
end)

describe("a policy's status", function()
    local function status()
        office.totals:flush()
        report.publish(arbiter, arbiter.stations.shop)
        return report.status(office.dict, office.rules, office.totals).shop
    end

    it("has each level's limits, use and five heaviest flows", function()
        open(2, { seats = 2, levels = { web = { lendable = 50, borrowing = 50, queue = 2 } } })
        for _, flow in ipairs({ "g", "g", "g", "g", "g", "f", "f", "e", "d", "c", "b" }) do
            ask({ level = "web", flow = flow })
        end
        assert.same({
            exempt = false,
            nominal = 2,
            reserved = 1,
            most = 3,
            held = 2,
            waiting = 8,
            admitted = 0,
            queued = 8,
            refused = { ["queue-full"] = 1, ["concurrency-limit"] = 0, ["time-out"] = 0 },
            flows = {
                { key = "g", held = 2, waiting = 2 },
                { key = "f", held = 0, waiting = 2 },
                { key = "b", held = 0, waiting = 1 },
                { key = "c", held = 0, waiting = 1 },
                { key = "d", held = 0, waiting = 1 },
            },
        }, status().levels.web)
    end)

    it("counts what a dry run would have queued and refused, while all of it runs", function()
        open(1, { seats = 1, dry_run = true, levels = { ["catch-all"] = { queue = 1 } } })
        assert.equal("running running running", states(ask(), ask(), ask()))
        local shown = status()
        local level = shown.levels["catch-all"]
        assert.same({ true, 1, 1 }, { shown.dry_run, level.queued, level.refused["queue-full"] })
    end)
end)
