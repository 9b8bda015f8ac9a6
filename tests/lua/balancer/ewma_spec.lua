local Crew = require("support.crew")

local USUAL_S = 0.02

local function crew_of(weights)
    return Crew.new(weights, { algorithm = "ewma" })
end

local function usual()
    return "good", USUAL_S * (0.95 + math.random() / 10)
end

local function first_gives(verdict, latency_s)
    return function(port)
        if port == 1 then
            return verdict, latency_s
        end
        return usual()
    end
end

local function observe(crew, port, verdict, latency_s)
    local backend = crew.workers[1]
    backend.picker:observe(backend.endpoints[port], verdict, latency_s)
end

describe("ewma", function()
    local crew

    before_each(function()
        math.randomseed(1)
        crew = crew_of(4)
        crew:send(400, usual, 0.05)
    end)

    it("shares the load in inverse proportion to latency", function()
        crew = crew_of(2)
        observe(crew, 1, "good", 4 * USUAL_S)
        observe(crew, 2, "good", USUAL_S)
        crew:hold(100)
        assert.near(20, crew.loads()[1], 2)
    end)

    it("leaves an endpoint at its first slow answer, and returns in time", function()
        assert.equal(1, crew:send(200, first_gives("good", 1), 0.05)[1])
        crew:send(4000, usual, 0.05)
        assert.is_true(crew:send(400, usual, 0.05)[1] > 60)
    end)

    it("avoids an endpoint that fails quickly", function()
        assert.is_true(crew:send(2000, first_gives("failed", 0), 0.05)[1] <= 6)
    end)

    it("avoids one whose failures have no latency", function()
        assert.is_true(crew:send(2000, first_gives("failed", nil), 0.05)[1] <= 6)
    end)

    it("is not flattered by quick 4xx answers", function()
        assert.is_true(crew:send(2000, first_gives("neutral", 0), 0.05)[1] <= 700)
    end)

    it("is not flattered by streams", function()
        assert.is_true(crew:send(2000, first_gives("good", nil), 0.05)[1] <= 700)
    end)

    it("is not flattered by 4xx answers from an endpoint that it never measured", function()
        assert.is_true(crew_of(4):send(2000, first_gives("neutral", 0), 0.05)[1] <= 700)
    end)

    it("is not flattered by 4xx answers when the others have slow moments", function()
        local function reply(port)
            if port == 1 then
                return "neutral", 0
            end
            return "good", USUAL_S * (math.random() < 0.1 and 11 or 1)
        end
        assert.is_true(crew:send(8000, reply, 0.05)[1] <= 2400)
    end)

    it("still finds the quick endpoints when a third of all answers are 4xx", function()
        local function reply(port)
            if math.random() < 1 / 3 then
                return "neutral", 0
            end
            return first_gives("good", 10 * USUAL_S)(port)
        end
        assert.is_true(crew:send(2000, reply, 0.05)[1] <= 40)
    end)

    it("avoids an endpoint whose clients give up waiting", function()
        for _, each in ipairs({ crew, crew_of(4) }) do
            assert.is_true(each:send(2000, first_gives("neutral", 1), 0.05)[1] <= 5)
        end
    end)

    it("does not feed an endpoint that hangs, however long it has", function()
        -- At weight 49, 2 / 49 * 49 is just below 2.
        for _, weight in ipairs({ 1, 49 }) do
            crew = crew_of({ weight, weight, weight })
            crew:send(300, usual, 0.05)
            for _ = 1, 3000 do
                local attempts, port = crew:open()
                crew:pass(0.1)
                if port > 1 then
                    crew.finish(attempts, usual())
                end
            end
            assert.same({ 1, 0, 0 }, crew.loads())
        end
    end)

    it("forgives a slow answer while every endpoint holds a WebSocket", function()
        crew:hold(4)
        assert.same({ 1, 1, 1, 1 }, crew.loads())
        observe(crew, 2, "good", 2)
        crew:send(4000, usual, 0.05)
        assert.is_true(crew:send(400, usual, 0.05)[2] > 0)
    end)

    it("learns nothing from how long a WebSocket lasted", function()
        local socket, port = crew:open()
        crew:send(6000, usual, 0.1)
        crew.finish(socket, "good", nil)
        assert.is_true(crew:send(400, usual, 0.05)[port] >= 60)
    end)

    it("forgives a failure in a pool that serves only streams", function()
        crew = crew_of(2)
        observe(crew, 1, "failed", 5)
        crew:hold(2)
        crew:pass(200)
        crew:hold(98)
        assert.same({ 50, 50 }, crew.loads())
    end)

    it("does not let an outage with changes of membership inflate its figures", function()
        for _ = 1, 20 do
            crew:send(8, function()
                return "failed", 0
            end)
            crew:reweigh({ 1, 1, 1, 1 })
        end
        crew:send(1200, usual, 0.05)
        assert.is_true(crew:send(200, first_gives("good", 1), 0.05)[1] <= 1)
    end)

    it("takes a newcomer for typical, so that it is not flooded", function()
        crew:reweigh({ 1, 1, 1, 1, 1 })
        crew:hold(100)
        assert.near(20, crew.loads()[5], 2)
    end)
end)
