local Crew = require("support.crew")
local algorithms = require("fairkeel.balancer.algorithms")

local EJECTION = { streak = 1, margin = 1, base = 1000, most = 1000 }

local function random_key()
    return "user-" .. math.random(1e9)
end

local function no_key() end

local function conforms(algorithm, new_key)
    local function crew_of(weights, settings)
        settings = settings or {}
        settings.algorithm = algorithm
        return Crew.new(weights, settings, 2)
    end

    local function hold(crew, count)
        local held = {}
        for i = 1, count do
            held[i] = crew:open(new_key())
        end
        return held
    end

    before_each(function()
        math.randomseed(1)
    end)

    it("counts each attempt where it went, until it is closed", function()
        local crew, open, expected = crew_of(3), {}, { 0, 0, 0 }
        for _ = 1, 200 do
            local attempts, port = crew:open(new_key())
            open[#open + 1], expected[port] = attempts, expected[port] + 1
            if math.random() < 0.4 then
                attempts = table.remove(open, math.random(#open))
                port = attempts.endpoint.peer.port
                expected[port] = expected[port] - 1
                crew.finish(attempts, "good", math.random())
            end
            assert.same(expected, crew.loads())
        end
    end)

    for _, size in ipairs({ 1, 2, 7, 64, 65, 130 }) do
        it(("tries each of %d endpoints once, and only then gives up"):format(size), function()
            local crew = crew_of(size, { retry = { attempts = 1000 } })
            hold(crew, size)
            for _ = 1, 5 do
                local attempts, first = crew:open(new_key())
                local tried = { [first] = true }
                for _ = 2, size do
                    attempts:fail(false)
                    local port = attempts:next(0).port
                    assert.is_nil(tried[port])
                    tried[port] = true
                end
                attempts:fail(false)
                assert.is_nil(attempts:next(0))
            end
        end)
    end

    it("never picks weight 0, on a retry either", function()
        local crew = crew_of({ 0, 1, 0, 2, 0 })
        for _, attempts in ipairs(hold(crew, 100)) do
            local other = 6 - attempts.endpoint.peer.port
            attempts:fail(false)
            assert.equal(other, attempts:next(0).port)
            attempts:fail(false)
            assert.is_nil(attempts:next(0))
        end
        crew:reweigh({ 0, 0, 0, 0, 0 })
        assert.is_nil(select(2, crew:open(new_key())))
    end)

    it("never picks an ejected endpoint, on a retry either", function()
        local crew = crew_of(3, { ejection = EJECTION })
        local failed, bad = crew:open(new_key())
        crew.finish(failed, "failed", 0)
        for _, attempts in ipairs(hold(crew, 100)) do
            assert.not_equal(bad, attempts.endpoint.peer.port)
            attempts:fail(false)
            assert.not_equal(bad, attempts:next(0).port)
            attempts:fail(false)
            assert.is_nil(attempts:next(0))
        end
    end)

    it("shares the load by weight", function()
        for _, weights in ipairs({ { 1, 2, 5 }, { 1, 1, 1, 1, 1, 1, 1, 13 }, { 1e6, 5e5 } }) do
            local crew, total = crew_of(weights), 0
            hold(crew, 8000)
            for _, weight in ipairs(weights) do
                total = total + weight
            end
            for port, load in ipairs(crew.loads()) do
                assert.near(1, load / (8000 * weights[port] / total), 0.15)
            end
        end
    end)

    it("shares the load by weight in a large pool", function()
        local weights, by_weight = {}, { 0, 0, 0 }
        for port = 1, 90 do
            weights[port] = port % 3 + 1
        end
        local crew = crew_of(weights)
        hold(crew, 6000)
        for port, load in ipairs(crew.loads()) do
            assert.is_true(load > 0)
            by_weight[weights[port]] = by_weight[weights[port]] + load
        end
        for weight, load in ipairs(by_weight) do
            assert.near(1000 * weight, load, 150)
        end
    end)

    it("does not favour any endpoint when it starts", function()
        local firsts = { 0, 0, 0, 0 }
        for _ = 1, 800 do
            local _, port = crew_of(4):open(new_key())
            firsts[port] = firsts[port] + 1
        end
        for _, count in ipairs(firsts) do
            assert.near(200, count, 45)
        end
    end)

    for _, size in ipairs({ 5, 70 }) do
        it(("spreads a trickle over all of %d endpoints"):format(size), function()
            local crew, seen = crew_of(size), {}
            for _ = 1, 100 * size do
                local attempts, port = crew:open(new_key())
                seen[port] = (seen[port] or 0) + 1
                crew:pass(0.1)
                crew.finish(attempts, "good", 0.02)
            end
            for port = 1, size do
                assert.near(100, seen[port] or 0, 40)
            end
        end)
    end

    it("eases in a new endpoint", function()
        local crew = crew_of(2, { slow_start = 100 })
        crew:reweigh({ 1, 1, 1 })
        crew:pass(50)
        hold(crew, 2500)
        assert.near(500, crew.loads()[3], 60)
    end)
end

for algorithm in pairs(algorithms) do
    describe("like every algorithm, " .. algorithm, function()
        conforms(algorithm, random_key)
    end)
end

describe("like every algorithm, consistent_hash without a key", function()
    conforms("consistent_hash", no_key)
end)
