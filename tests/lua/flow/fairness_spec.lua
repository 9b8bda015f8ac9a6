local Hall = require("support.hall")
local policies = require("support.policies")

local DEEP = { ["catch-all"] = { depth = 2, shares = 1 } }

describe("flows in one level", function()
    before_each(function()
        math.randomseed(1)
    end)

    for _, seats in ipairs({ 1, 3, 16 }) do
        it("get equal seat time, however long their requests take (" .. seats .. ")", function()
            local hall = Hall.new(seats)
            local slow = hall:clients(60, { flow = { "slow" }, duration_s = 0.3 })
            local quick = hall:clients(20, { flow = { "quick" }, duration_s = 0.03 })
            hall:measure(60)
            assert.near(seats / 2, slow.seats, seats * 0.01)
            assert.near(seats / 2, quick.seats, seats * 0.01)
        end)
    end

    it("get equal seat time at both depths", function()
        local hall, users = Hall.new(16, DEEP), {}
        for i = 1, 4 do
            users[i] = hall:clients(5 * i, { flow = { "big", "u" .. i }, duration_s = 0.1 * i })
        end
        local alone = hall:clients(20, { flow = { "small", "u1" }, duration_s = 0.03 })
        hall:measure(60)
        assert.near(8, alone.seats, 0.1)
        for _, user in ipairs(users) do
            assert.near(2, user.seats, 0.1)
        end
    end)

    it("get equal seat time when they outnumber the seats", function()
        local hall, tenants = Hall.new(4), {}
        for i = 1, 20 do
            tenants[i] = hall:clients(4, { flow = { "t" .. i }, duration_s = 0.01 * i })
        end
        hall:measure(100)
        for _, tenant in ipairs(tenants) do
            assert.near(0.2, tenant.seats, 0.01)
        end
    end)

    it("pay for their width", function()
        local hall = Hall.new(12)
        local wide = hall:clients(10, { flow = { "wide" }, width = 4, duration_s = 0.1 })
        local narrow = hall:clients(30, { flow = { "narrow" }, duration_s = 0.1 })
        hall:measure(60)
        assert.near(1, wide.seats / narrow.seats, 0.03)
        assert.is_true(wide.seats + narrow.seats > 10)
    end)

    it("split what a modest flow leaves", function()
        local hall = Hall.new(10)
        local modest = hall:clients(2, { flow = { "modest" }, duration_s = 0.2 })
        local one = hall:clients(20, { flow = { "one" }, duration_s = 0.02 })
        local two = hall:clients(50, { flow = { "two" }, duration_s = 0.1 })
        hall:measure(30)
        assert.near(2, modest.seats, 0.15)
        assert.near(one.seats, two.seats, 0.1)
    end)

    it("share seats that come free together", function()
        local hall = Hall.new(0)
        local one = hall:clients(8, { flow = { "one" }, duration_s = 1 })
        local two = hall:clients(8, { flow = { "two" }, duration_s = 1 })
        hall:pass(1)
        hall:limit(8)
        assert.same({ 4, 4 }, { one.held, two.held })
    end)

    for _, seats in ipairs({ 1, 8 }) do
        it("give a quiet one the next seat beside a noisy one (" .. seats .. ")", function()
            local hall = Hall.new(seats)
            hall:clients(200, { flow = { "noisy" }, duration_s = 0.05 })
            hall:pass(5)
            local quiet = hall:clients(1, { flow = { "quiet" }, duration_s = 0.05, think_s = 0.2 })
            hall:measure(30)
            assert.is_true(quiet.served > 80)
            assert.equal(0, quiet.most_overtaken)
        end)
    end

    it("give a quiet tenant the next seat beside one with ever new users", function()
        local hall = Hall.new(8, DEEP)
        hall:clients(200, { flow = Hall.new_keys("noisy"), duration_s = 0.05 })
        local quiet = hall:clients(1, { flow = { "quiet", "u" }, duration_s = 0.05, think_s = 0.2 })
        hall:measure(20)
        assert.is_true(quiet.served > 50)
        assert.equal(0, quiet.most_overtaken)
    end)

    it("bank no credit while they use little", function()
        local hall = Hall.new(8)
        local busy = hall:clients(30, { flow = { "busy" }, duration_s = 0.05 })
        hall:ask({ flow = { "late" } })
        hall:pass(60)
        hall:clients(30, { flow = { "late" }, duration_s = 0.05 })
        hall:measure(1)
        assert.near(4, busy.seats, 0.5)
    end)

    it("bank no credit from the time in which nobody was served", function()
        local hall = Hall.new(8)
        local early = { flow = { "early" }, duration_s = 100, is_exact = true }
        hall:ask_many(8, early)
        local busy = hall:clients(30, { flow = { "early" }, duration_s = 0.05 })
        hall:pass(99.9)
        hall:clients(30, { flow = { "late" }, duration_s = 0.05 })
        hall:pass(0.5)
        hall:measure(2)
        assert.near(4, busy.seats, 0.5)
    end)

    it("owe nothing for seats that nobody else wanted", function()
        local hall = Hall.new(8)
        local early = hall:clients(8, { flow = { "early" }, duration_s = 0.05 })
        hall:pass(60)
        hall:clients(30, { flow = { "late" }, duration_s = 0.05 })
        hall:measure(1)
        assert.near(4, early.seats, 0.5)
    end)

    it("owe nothing from an overload that has ended", function()
        local hall = Hall.new(8)
        local streams = hall:ask_many(7, { flow = { "one" } })
        local rival = hall:clients(5, { flow = { "two" }, duration_s = 0.5 })
        hall:pass(0)
        local waiter = hall:ask({ flow = { "one" } })
        hall:pass(60)
        rival.is_stopped = true
        hall:pass(5)
        hall:finish(waiter)
        for i = 2, 7 do
            hall:finish(streams[i])
        end
        local two = hall:clients(30, { flow = { "two" }, duration_s = 0.05 })
        hall:clients(30, { flow = { "one" }, duration_s = 0.05 })
        hall:measure(2)
        assert.near(4, two.seats, 0.5)
    end)

    it("pay back what their streams held beyond their share, and then no more", function()
        local hall = Hall.new(8)
        local streams = hall:ask_many(6, { flow = { "streamer" } })
        hall:clients(20, { flow = { "regular" }, duration_s = 0.05 })
        hall:pass(9)
        for i = 2, 6 do
            hall:finish(streams[i])
        end
        -- It is 36 seat-seconds ahead, and now holds 1 seat to the other's 7.
        local extra = hall:clients(20, { flow = { "streamer" }, duration_s = 0.05 })
        hall:pass(5.5)
        assert.equal(0, extra.served)
        hall:pass(1)
        hall:measure(2)
        assert.near(3, extra.seats, 0.2)
    end)

    it("split three seats evenly as soon as both want two", function()
        local hall = Hall.new(3)
        local a = hall:clients(2, { flow = { "a" }, duration_s = 0.05 })
        hall:clients(1, { flow = { "b" }, duration_s = 0.05 })
        hall:pass(20)
        hall:clients(1, { flow = { "b" }, duration_s = 0.05 })
        hall:measure(2)
        assert.near(1.5, a.seats, 0.15)
    end)

    it("let a newcomer in beside a tenant that holds long streams", function()
        local hall = Hall.new(8)
        hall:ask_many(6, { flow = { "streamer" } })
        hall:clients(10, { flow = { "streamer" }, duration_s = 0.5 })
        local regular = hall:clients(10, { flow = { "regular" }, duration_s = 0.5 })
        hall:pass(600)
        local newcomer = hall:clients(10, { flow = { "newcomer" }, duration_s = 0.5 })
        hall:measure(10)
        assert.near(1, newcomer.seats, 0.15)
        assert.near(1, regular.seats, 0.15)
    end)

    it("are served after any wait, though the tree has changed around them", function()
        local hall = Hall.new(1)
        local stuck, waiter = hall:ask({ flow = { "a" } }), hall:ask({ flow = { "b" } })
        for i = 1, 100 do
            hall:pass(3600)
            hall:finish(hall:ask({ flow = { "passer" .. i } }))
        end
        hall:finish(stuck)
        assert.equal("running", waiter.state)
    end)

    it("never hold more than their own limit, and leave the rest to others", function()
        local hall = Hall.new(10, { ["catch-all"] = { flow_seats = 3 } })
        local one = hall:clients(20, { flow = { "one" }, duration_s = 0.05 })
        local two = hall:clients(20, { flow = { "two" }, width = 5, duration_s = 0.05 })
        hall:measure(5)
        assert.same({ 3, 3 }, { one.peak, two.peak })
        assert.near(6, one.seats + two.seats, 0.01)
    end)

    it("starve no old flow under a stream of new keys", function()
        for seed = 1, 20 do
            math.randomseed(seed)
            local hall, crowd = Hall.new(policies.pick(1, 2, 8)), policies.pick(10, 40)
            local old = hall:clients(5, { flow = { "old" }, duration_s = policies.pick(0.02, 0.2) })
            hall:clients(crowd, { flow = Hall.new_keys(), duration_s = policies.pick(0.05, 0.2) })
            hall:pass(10)
            hall:measure(40)
            -- Its due is one part in crowd + 1, but the new keys' costs are only estimated.
            local due = hall.scheduler.seats / (crowd + 1)
            assert.is_true(old.seats > due / 5, ("seed %d: %f"):format(seed, old.seats / due))
        end
    end)
end)

describe("flows whose backends fill up", function()
    before_each(function()
        math.randomseed(1)
    end)

    it("share a backend's room evenly, whatever they use elsewhere", function()
        local hall = Hall.new(100, nil, { small = { requests = 4 } })
        hall:clients(50, { flow = { "both" }, duration_s = 0.5 })
        local both = hall:clients(20, { flow = { "both" }, backend = "small", duration_s = 0.03 })
        local only = hall:clients(20, { flow = { "only" }, backend = "small", duration_s = 0.3 })
        hall:measure(30)
        assert.near(2, both.seats, 0.1)
        assert.near(2, only.seats, 0.1)
    end)

    it("hold up no other backend, even within one flow", function()
        local hall = Hall.new(4, nil, { small = { requests = 1 } })
        local blocked = hall:ask_many(5, { backend = "small" })[2]
        assert.same({ "waiting", "running" }, { blocked.state, hall:ask({}).state })
    end)

    for _, backend in ipairs({ "same", "other", "unlimited" }) do
        it("give a quiet one the next seat (" .. backend .. " backend)", function()
            local hall = Hall.new(4, nil, { same = { requests = 4 }, other = { requests = 4 } })
            hall:clients(50, { flow = { "noisy" }, backend = "same", duration_s = 0.05 })
            hall:pass(1)
            local quiet = hall:clients(
                1,
                { flow = { "q" }, backend = backend, duration_s = 0.05, think_s = 1 }
            )
            hall:measure(20)
            assert.is_true(quiet.served > 15)
            assert.equal(0, quiet.most_overtaken)
        end)
    end

    it("get equal seat time once the seats are scarcer than the room", function()
        local hall = Hall.new(8, nil, { a = { requests = 0 }, b = { requests = 0 } })
        local slow = hall:clients(200, { flow = { "slow" }, backend = "a", duration_s = 0.3 })
        hall:clients(20, { flow = { "quick" }, backend = "b", duration_s = 0.03 })
        hall:pass(1)
        hall:limit(8, { a = { requests = 7 }, b = { requests = 7 } })
        hall:measure(10)
        assert.near(4, slow.seats, 0.3)
    end)
end)
