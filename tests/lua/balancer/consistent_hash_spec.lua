local Crew = require("support.crew")

local KEYS = 6000

local function crew_of(weights, settings)
    settings = settings or {}
    settings.algorithm, settings.retry = "consistent_hash", { attempts = 10 }
    return Crew.new(weights, settings, 2)
end

local function owners(crew)
    local ports = {}
    for i = 1, KEYS do
        local attempts, port = crew:open("user-" .. i)
        attempts:close()
        ports[i] = port
    end
    return ports
end

-- How many keys moved; `allowed(from, to)` must hold for each.
local function moved(before, after, allowed)
    local count = 0
    for i, from in ipairs(before) do
        if from ~= after[i] then
            assert.is_true(allowed(from, after[i]))
            count = count + 1
        end
    end
    return count
end

describe("consistent_hash", function()
    before_each(function()
        math.randomseed(1)
    end)

    -- Computed apart, in Python's whole numbers. If these change, an upgrade moves users' keys.
    it("ranks the endpoints as every release must", function()
        local crew = crew_of({ 1, 1, 2, 3, 1, 5 })
        for key, expected in pairs({
            ["alice"] = { 3, 6, 2, 5, 4, 1 },
            ["bob"] = { 6, 2, 3, 1, 4, 5 },
            ["/"] = { 1, 4, 3, 6, 5, 2 },
            ["203.0.113.7"] = { 5, 6, 4, 2, 1, 3 },
            ["2001:db8::1"] = { 4, 2, 5, 3, 6, 1 },
            ["žluťoučký"] = { 3, 6, 4, 1, 5, 2 },
            [("x"):rep(1000)] = { 2, 4, 3, 6, 5, 1 },
        }) do
            local attempts, first = crew:open(key)
            local order = { first }
            for i = 2, 6 do
                attempts:fail(false)
                order[i] = attempts:next(0).port
            end
            assert.same(expected, order)
        end
    end)

    it("spreads keys that are alike evenly", function()
        local counts = {}
        for _, port in ipairs(owners(crew_of(20))) do
            counts[port] = (counts[port] or 0) + 1
        end
        for port = 1, 20 do
            assert.near(KEYS / 20, counts[port], 60)
        end
    end)

    it("does not depend on the order of the endpoints", function()
        local crew = crew_of(5)
        local before = owners(crew)
        for _, backend in ipairs(crew.workers) do
            table.insert(backend.spec.endpoints, table.remove(backend.spec.endpoints, 1))
            backend:configure(backend.spec, {})
        end
        assert.same(before, owners(crew))
    end)

    it("moves only the keys that a change must move", function()
        for _, change in ipairs({
            { weights = { 1, 1, 1, 1, 1, 1 }, to = 6, share = 1 / 6 },
            { weights = { 1, nil, 1, 1, 1 }, from = 2, share = 1 / 5 },
            { weights = { 1, 1, 0, 1, 1 }, from = 3, share = 1 / 5 },
            { weights = { 4, 1, 1, 1, 1 }, to = 1, share = 1 / 2 - 1 / 5 },
        }) do
            local crew = crew_of(5)
            local before = owners(crew)
            crew:reweigh(change.weights)
            local count = moved(before, owners(crew), function(from, to)
                return from == change.from or to == change.to
            end)
            assert.near(change.share, count / KEYS, 0.02)
        end
    end)

    it("keeps a hot key in one place without a bound", function()
        local crew = crew_of({ 1, 1, 2, 3, 1, 5 })
        crew:hold(50, "alice")
        assert.same({ 0, 0, 50, 0, 0, 0 }, crew.loads())
    end)

    it("never lets an endpoint pass its bound", function()
        local weights = { 1, 1, 2, 4 }
        for _, bound in ipairs({ 1, 1.25, 2 }) do
            local crew = crew_of(weights, { load_bound = bound })
            for open = 1, 400 do
                local _, port = crew:open(math.random() < 0.7 and "hot" or "user-" .. open)
                assert.is_true(crew.loads()[port] <= math.ceil(bound * open * weights[port] / 8))
            end
        end
    end)

    it("spills over in the key's own order, and only under load", function()
        local crew = crew_of({ 1, 1, 2, 3, 1, 5 }, { load_bound = 2 })
        assert.same(owners(crew_of({ 1, 1, 2, 3, 1, 5 })), owners(crew))
        crew:hold(13, "alice")
        assert.same({ 0, 0, 4, 0, 0, 9 }, crew.loads())
    end)

    it("holds the other proxies' load against the bound", function()
        local crew = crew_of({ 1, 1, 2, 3, 1, 5 }, { load_bound = 2 })
        for _, backend in ipairs(crew.workers) do
            backend.fleet.load = { ["10.0.0.1:3"] = 10 }
        end
        assert.equal(6, select(2, crew:open("alice")))
    end)

    it("tries an ejected endpoint only with a key of its own", function()
        local ejection = { streak = 1, margin = 1, base = 1, most = 1 }
        local crew = crew_of({ 1, 1, 2, 3, 1, 5 }, { ejection = ejection })
        crew.finish(crew:open("alice"), "failed")
        assert.equal(6, select(2, crew:open("alice")))
        crew:pass(1)
        assert.equal(6, select(2, crew:open("bob")))
        local trial, port = crew:open("alice")
        assert.equal(3, port)
        crew.finish(trial, "good")
        assert.same({}, crew:out("ejected"))
    end)
end)
