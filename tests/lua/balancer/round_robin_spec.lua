local Crew = require("support.crew")

local function crew_of(weights)
    return Crew.new(weights, { algorithm = "round_robin" })
end

describe("round_robin", function()
    before_each(function()
        math.randomseed(1)
    end)

    it("repeats one order among equals, whatever they hold", function()
        local crew, order = crew_of(5), {}
        for i = 1, 100 do
            local attempts, port = crew:open()
            order[i] = port
            assert.equal(order[i - 5] or port, port)
            if port > 1 then
                attempts:close()
            end
        end
        assert.same({ 20, 0, 0, 0, 0 }, crew.loads())
    end)

    it("gives exactly the weights in every round", function()
        local crew = crew_of({ 5, 1, 2 })
        for _ = 1, 100 do
            assert.same({ 5, 1, 2 }, crew:send(8))
        end
    end)

    it("is smooth: no endpoint gets a turn ahead of another", function()
        for _ = 1, 20 do
            local weights = {}
            for port = 1, math.random(2, 9) do
                weights[port] = math.random(50)
            end
            local crew = crew_of(weights)
            for _ = 1, 300 do
                crew:open()
                local ahead, behind = 0, math.huge
                for port, load in ipairs(crew.loads()) do
                    ahead = math.max(ahead, (load - 1) / weights[port])
                    behind = math.min(behind, (load + 1) / weights[port])
                end
                assert.is_true(ahead <= behind)
            end
        end
    end)

    it("does not leave an endpoint idle after it took many retries", function()
        local crew = crew_of({ 100, 1 })
        for _ = 1, 500 do
            local attempts = crew:open()
            attempts:fail(false)
            attempts:next(0)
            attempts:close()
        end
        assert.is_true(crew:send(303)[2] >= 2)
    end)
end)
