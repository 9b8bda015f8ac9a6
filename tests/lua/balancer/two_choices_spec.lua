local Crew = require("support.crew")

describe("two_choices", function()
    before_each(function()
        math.randomseed(1)
    end)

    it("compares two different endpoints, so the busiest never wins", function()
        for _, weights in ipairs({ { 1, 1 }, { 1, 1, 1 }, { 9, 1, 1 }, { 1, 1e3, 1 } }) do
            local crew = Crew.new(weights, { algorithm = "two_choices" })
            local backend = crew.workers[1]
            for port, endpoint in ipairs(backend.endpoints) do
                backend.fleet.load = { [endpoint.peer.address] = 1e6 }
                assert.equal(0, crew:send(300)[port])
            end
        end
    end)

    it("levels a large pool far better than chance", function()
        local crew = Crew.new(200, { algorithm = "two_choices" })
        crew:hold(20000)
        assert.is_true(math.max(unpack(crew.loads())) <= 103)
    end)
end)
