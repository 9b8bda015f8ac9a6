local Attempts = require("fairkeel.balancer.attempts")
local pool = require("support.pool")

describe("a request's attempts", function()
    it("hold one count at a time, and release it once", function()
        local backend, loads = pool({ 1, 1 })
        local attempts = Attempts.new(backend)
        local first = attempts:next(0)
        attempts:fail(false)
        local second = attempts:next(0)
        assert.same({ 0, 1 }, { loads()[first.port], loads()[second.port] })
        attempts:close()
        attempts:close()
        assert.same({ 0, 0 }, loads())
    end)

    it("ask for another try only while an untried endpoint and an attempt are left", function()
        for size, expected in pairs({ { false }, { true, false }, [4] = { true, true, false } }) do
            local attempts = Attempts.new((pool({ unpack({ 1, 1, 1, 1 }, 1, size) })))
            local spare = {}
            while attempts:next(0) do
                spare[#spare + 1] = attempts:has_spare()
                attempts:fail(false)
            end
            assert.same(expected, spare)
        end
    end)

    it("return to an endpoint that dropped the request only when no other is left", function()
        local attempts = Attempts.new((pool({ 1, 1 }, { retry = { attempts = 5 } })))
        local dropped = attempts:next(0)
        attempts:fail(true)
        assert.not_equal(dropped, attempts:next(0))
        attempts:fail(false)
        assert.equal(dropped, attempts:next(0))
        attempts:fail(false)
        assert.is_nil(attempts:next(0))
    end)

    it("stop when the time since the first has passed", function()
        local attempts =
            Attempts.new((pool({ 1, 1, 1 }, { retry = { attempts = 3, timeout = 2 } })))
        attempts:next(100)
        attempts:fail(false)
        assert.is_table(attempts:next(101.9))
        attempts:fail(false)
        assert.is_nil(attempts:next(102))
    end)
end)
