local Checks = require("fairkeel.health.checks")
local Crew = require("support.crew")

describe("health checks", function()
    local crew, checks

    local function follow()
        checks:follow({ api = crew.workers[1] }, crew.machine.now)
    end

    local function start(size, settings)
        settings = settings or {}
        settings.health_check = { path = "/", interval = 5, timeout = 2, fall = 3, rise = 2 }
        crew, checks = Crew.new(size, settings, 3), Checks.new(math.random)
        follow()
    end

    local function due(most)
        return checks:take_due(most or math.huge, crew.machine.now)
    end

    -- Probes every endpoint, and returns the unhealthy ones. `faults` is by endpoint.
    local function round(faults)
        for _, check in ipairs(due()) do
            checks:record(check, faults[check.endpoint.peer.port], crew.machine.now)
        end
        crew:pass(5)
        return crew:out("unhealthy")
    end

    before_each(function()
        math.randomseed(1)
        start(3)
    end)

    it("take an endpoint from every worker after failures in a row", function()
        for _, faults in ipairs({ {}, { "x" }, { "x" }, {}, { "x" }, { "x" } }) do
            assert.same({}, round(faults))
        end
        assert.same({ 1 }, round({ "timeout" }))
        assert.equal(0, crew:send(60)[1])
        assert.same({ "backend api: 10.0.0.1:1 fails its health check: timeout" }, crew.machine.log)
    end)

    it("take a new endpoint at its first failure", function()
        assert.same({ 1 }, round({ "x" }))
    end)

    it("bring it back after passes in a row", function()
        for _, faults in ipairs({ { "x" }, {}, { "x" }, {} }) do
            assert.same({ 1 }, round(faults))
        end
        assert.same({}, round({}))
        assert.near(20, crew:send(60)[1], 3)
    end)

    it("keep it out for as long as it fails", function()
        for _ = 1, 10000 do
            assert.equal(1, round({ "x" })[1])
        end
        assert.equal(1, #crew.machine.log)
    end)

    it("keep it out across a change of leader", function()
        round({ "x" })
        checks = Checks.new(math.random)
        follow()
        assert.same({ 1 }, round({}))
        assert.same({}, round({}))
    end)

    it("bring it back even if its note expired while nobody probed", function()
        round({ "x" })
        crew:pass(100)
        assert.same({}, round({}))
    end)

    it("are not capped at half, but are ignored while every endpoint fails", function()
        round({ "x", "x" })
        assert.same({ 0, 0, 30 }, crew:send(30))
        for _ = 1, 3 do
            round({ "x", "x", "x" })
        end
        assert.same({ 1, 2, 3 }, crew:out("unhealthy"))
        assert.near(20, crew:send(60)[1], 3)
    end)

    it("leave ejection only half of the healthy endpoints", function()
        start(4, { ejection = { streak = 1, margin = 1, base = 100, most = 100 } })
        round({ "x", "x" })
        crew:send(50, function()
            return "failed"
        end)
        assert.equal(1, #crew:out("ejected"))
    end)

    it("probe once in an interval, a little early, and never twice at once", function()
        local running = due()
        assert.equal(3, #running)
        crew:pass(100)
        follow()
        assert.same({}, due())
        for _, check in ipairs(running) do
            checks:record(check, nil, crew.machine.now)
        end
        crew:pass(4.5)
        assert.same({}, due())
        crew:pass(0.5)
        assert.equal(3, #due())
    end)

    it("take turns when only a few may run", function()
        local ports = {}
        for i = 1, 6 do
            local check = unpack(due(1))
            ports[i] = check.endpoint.peer.port
            checks:record(check, nil, crew.machine.now)
            crew:pass(5)
        end
        assert.same({ 1, 2, 3, 1, 2, 3 }, ports)
    end)

    it("follow the endpoints, and probe those of weight 0 too", function()
        round({})
        crew:reweigh({ nil, 1, 0, 1 })
        follow()
        local ports = {}
        for _, check in ipairs(due()) do
            ports[check.endpoint.peer.port] = true
        end
        assert.same({ nil, true, true, true }, ports)
    end)

    it("stop, and let the endpoint back, once they are turned off", function()
        round({ "x" })
        for _, backend in ipairs(crew.workers) do
            backend.spec.health_check = nil
        end
        crew:reweigh({ 1, 1, 1 })
        follow()
        assert.same({}, due())
        assert.same({}, crew:out("unhealthy"))
    end)

    it("give a recovered endpoint a slow start", function()
        start(2, { slow_start = 100 })
        round({ "x" })
        round({})
        round({})
        crew:hold(110)
        assert.near(10, crew.loads()[1], 1)
    end)
end)
