local Hall = require("support.hall")
local divide = require("fairkeel.flow.limits").divide
local policies = require("support.policies")

local pick = policies.pick

local function states(tickets)
    local all = {}
    for i, ticket in ipairs(tickets) do
        all[i] = ticket.state
    end
    return all
end

describe("a policy's seats", function()
    it("are divided by shares, rounding up, and lent by percent, rounding halves up", function()
        local shares, lendable = { 10, 40, 30, 40, 100, 20, 5 }, { 0, 25, 33, 50, 90, 50, 0 }
        local given, nominal, reserved = {}, {}, {}
        for i = 1, #shares do
            given["l" .. i] = { shares = shares[i], lendable = lendable[i] }
        end
        local limits = divide(policies.levels(given), 600)
        for i = 1, #shares do
            nominal[i], reserved[i] = limits["l" .. i].nominal, limits["l" .. i].reserved
        end
        assert.same({ 25, 98, 74, 98, 245, 49, 13 }, nominal)
        assert.same({ 25, 73, 50, 49, 24, 24, 13 }, reserved)
    end)

    it("can be borrowed up to a percentage of nominal", function()
        local limits = divide(policies.levels({ a = { borrowing = 50 }, b = {} }), 10)
        assert.same({ 8, math.huge }, { limits.a.most, limits.b.most })
    end)
end)

describe("levels", function()
    before_each(function()
        math.randomseed(1)
    end)

    it("get their nominal seats when all are busy", function()
        local hall = Hall.new(20, { web = { shares = 75 }, batch = { shares = 25 } })
        local web = hall:clients(40, { level = "web", duration_s = 0.05 })
        local batch = hall:clients(40, { level = "batch", duration_s = 0.5 })
        hall:pass(1)
        hall:measure(5)
        assert.near(15, web.seats, 0.01)
        assert.near(5, batch.seats, 0.01)
    end)

    it("borrow by priority first, and then in proportion to nominal", function()
        local hall = Hall.new(24, {
            idle = { shares = 12 },
            big = { shares = 6 },
            small = { shares = 2 },
            late = { shares = 4, priority = 1 },
        })
        for _, name in ipairs({ "late", "small", "big" }) do
            hall:clients(40, { level = name, duration_s = 0.05 })
        end
        hall:pass(1)
        assert.same({ 15, 5, 4 }, { hall:held("big"), hall:held("small"), hall:held("late") })
    end)

    for _, width in ipairs({ 1, 2 }) do
        it("keep a tenth for batch under urgent overload of width " .. width, function()
            local hall =
                Hall.new(10, { urgent = { shares = 90 }, batch = { shares = 10, priority = 1 } })
            hall:clients(50, { level = "urgent", width = width, duration_s = 0.05 })
            local batch = hall:clients(5, { level = "batch", duration_s = 0.05 })
            hall:pass(1)
            hall:measure(10)
            assert.near(1, batch.seats, 0.01)
        end)
    end

    it("cap a width at what they can gather, so that wide and narrow both progress", function()
        local hall = Hall.new(12, { a = {}, b = {} })
        local wide = hall:clients(5, { level = "a", width = 100, duration_s = 0.1 })
        local narrow = hall:clients(30, { level = "b", duration_s = 0.1 })
        hall:pass(1)
        hall:measure(10)
        assert.near(6, wide.seats, 0.01)
        assert.near(6, narrow.seats, 0.01)
        assert.near(100, wide.served, 10)
    end)

    it("are pushed back by exempt requests, but not below their reserved seats", function()
        for lendable, expected in pairs({ [100] = 20, [50] = 25, [0] = 50 }) do
            local level = { lendable = lendable }
            local hall = Hall.new(100, { ops = { exempt = true }, a = level, b = level })
            hall:clients(80, { level = "a", duration_s = 0.5 })
            hall:clients(80, { level = "b", duration_s = 0.5 })
            hall:pass(1)
            hall:ask_many(60, { level = "ops" })
            assert.equal(60, hall:held("ops"))
            hall:pass(1)
            assert.same({ expected, expected }, { hall:held("a"), hall:held("b") })
        end
    end)

    it("make exempt requests wait for a budget, and for nothing else", function()
        local hall = Hall.new(
            0,
            { ops = { exempt = true }, a = {} },
            { api = { requests = 1, seats = 0 } }
        )
        local tickets = hall:ask_many(2, { level = "ops" })
        assert.same({ "running", "waiting" }, states(tickets))
        hall:finish(tickets[1])
        assert.equal("running", tickets[2].state)
    end)

    it("stay at nominal on an idle server if they may not borrow", function()
        local hall = Hall.new(20, { a = { shares = 5, borrowing = 0 }, b = { shares = 15 } })
        local a = hall:clients(30, { level = "a", duration_s = 0.05 })
        hall:pass(2)
        assert.equal(5, a.peak)
    end)

    it("refuse everything if they have no shares, no borrowing and no queue", function()
        local hall = Hall.new(20, { block = { shares = 0, borrowing = 0, queue = 0 }, b = {} })
        assert.equal("concurrency-limit", hall:ask({ level = "block" }).state)
    end)

    it("get the next seats that come free when they want back what they lent", function()
        local hall = Hall.new(20, { lender = { lendable = 90, priority = 5 }, borrower = {} })
        local borrowed = hall:ask_many(40, { level = "borrower" })
        assert.equal(19, hall:held("borrower"))
        hall:ask_many(20, { level = "lender" })
        for freed = 1, 12 do
            assert.equal(math.min(freed, 10), hall:held("lender"))
            hall:finish(borrowed[freed])
        end
    end)

    it("fill their reserved seats while another level's waiter gathers its width", function()
        local hall = Hall.new(8, { wide = {}, narrow = { lendable = 50, priority = 1 } })
        hall:ask_many(4, {})
        local wide = hall:ask({ level = "wide", width = 4 })
        assert.equal("waiting", wide.state)
        assert.same(
            { "running", "running", "waiting" },
            states(hall:ask_many(3, { level = "narrow" }))
        )
    end)

    it("place a request of a level that is gone in catch-all, at its depth", function()
        local hall = Hall.new(4, { ["catch-all"] = { depth = 2, flow_seats = 1 } })
        local short = hall:ask({ level = "gone", flow = { "a" } })
        local long = hall:ask({ flow = { "a", "-", "x" } })
        assert.same({ "running", "waiting" }, states({ short, long }))
    end)

    for _, rooms in ipairs({ {}, { api = { seats = 4 } } }) do
        local where = rooms.api and "a backend's seats" or "the policy's seats"
        it("let a wide request gather " .. where .. " under any other load", function()
            for seed = 1, 100 do
                math.randomseed(seed)
                local function level()
                    return { lendable = pick(50, 100), priority = pick(0, 1), depth = 2 }
                end
                local hall =
                    Hall.new(pick(9, 12, 24), { a = level(), b = level(), c = level() }, rooms)
                if rooms.api then
                    -- Levels that go first could rightly use up all of a backend.
                    hall.levels.a.priority = 0
                end
                for _, name in ipairs({ "a", "b", "c" }) do
                    local flow = pick({ "x", "y" }, Hall.new_keys("x"), Hall.new_keys())
                    local kind = { level = name, flow = flow, width = pick(1, 1, 2, 3) }
                    kind.duration_s = pick(0.2, 0.5)
                    hall:clients(pick(0, 15, 15), kind)
                end
                hall:pass(2)
                local wide = hall:ask({ level = "a", flow = { "wide", "-" }, width = 100 })
                for _ = 1, 30 do
                    hall:pass(wide.state == "waiting" and 1 or 0)
                end
                assert.equal("running", wide.state, "seed " .. seed)
            end
        end)
    end
end)

describe("a level with no room to wait", function()
    local function full_hall(level)
        local hall = Hall.new(0, { ["catch-all"] = level })
        return function(count, ...)
            return hall:ask_many(count, { flow = { ... } })
        end,
            hall
    end

    it("refuses the newcomer of a full flow, and no other", function()
        local ask = full_hall({ queue = 2 })
        assert.same({ "waiting", "waiting", "queue-full" }, states(ask(3, "a")))
        assert.same({ "waiting" }, states(ask(1, "b")))
    end)

    it("takes the newest waiter of the longest flow", function()
        local ask = full_hall({ waiters = 4 })
        local long, short = ask(3, "long"), ask(1, "short")
        assert.same({ "waiting" }, states(ask(1, "new")))
        assert.same({ "waiting", "waiting", "queue-full" }, states(long))
        assert.same({ "waiting" }, states(short))
        assert.same({ "queue-full" }, states(ask(1, "long")))
    end)

    it("takes from a tenant that hides behind many short flows", function()
        local ask = full_hall({ waiters = 5, depth = 2 })
        local honest = ask(2, "honest", "u")
        for user = 1, 10 do
            ask(1, "sly", "u" .. user)
        end
        assert.same({ "waiting", "waiting" }, states(honest))
    end)

    it("has room again once its waiters have given up", function()
        local ask, hall = full_hall({ queue = 3, waiters = 3 })
        for _, ticket in ipairs(ask(3, "a")) do
            hall:finish(ticket)
        end
        assert.same({ "waiting", "waiting", "waiting" }, states(ask(3, "a")))
    end)
end)
