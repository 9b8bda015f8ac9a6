local Crew = require("support.crew")
local pool = require("support.pool")

-- What the second endpoint holds for each request that the first holds.
local function share(crew)
    local held = crew:hold(1000)
    local loads = crew.loads()
    for _, attempts in ipairs(held) do
        attempts:close()
    end
    return loads[2] / loads[1]
end

describe("slow start", function()
    local crew

    before_each(function()
        math.randomseed(1)
        local ejection = { streak = 1, margin = 1, base = 1, most = 1 }
        crew = Crew.new(1, { slow_start = 100, ejection = ejection }, 3)
        crew:reweigh({ 1, 1 })
    end)

    it("raises a newcomer's load from a tenth to the whole", function()
        for _, expected in ipairs({ 0.1, 0.2, 0.5, 0.7, 1, 1 }) do
            assert.near(expected, share(crew), 0.01)
            crew:pass(25)
        end
    end)

    it("is not begun again by another change, or a new worker", function()
        crew:pass(50)
        crew:reweigh({ 2, 2 })
        crew.workers = { (pool({ 2, 2 }, { slow_start = 100 }, crew.machine)) }
        assert.near(0.5, share(crew), 0.01)
    end)

    it("applies to an endpoint that comes back from weight 0", function()
        crew:pass(100)
        crew:reweigh({ 1, 0 })
        crew:reweigh({ 1, 1 })
        assert.near(0.1, share(crew), 0.01)
    end)

    it("applies after an ejection", function()
        crew:pass(100)
        crew:answer(2, "failed")
        crew:pass(1)
        crew:answer(2, "good")
        assert.near(0.1, share(crew), 0.01)
    end)

    it("does not apply to the endpoints that a proxy starts with", function()
        assert.same({}, Crew.new(2, { slow_start = 100 }).machine.state:get_keys())
    end)

    it("is off by default", function()
        crew = Crew.new(1)
        crew:reweigh({ 1, 1 })
        assert.equal(1, share(crew))
    end)
end)
