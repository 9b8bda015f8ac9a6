local Crew = require("support.crew")
local View = require("fairkeel.fleet.view")

describe("the view of the fleet", function()
    local crew

    local function follow()
        for _, backend in ipairs(crew.workers) do
            backend.fleet:follow()
        end
    end

    local function post(load, slice)
        crew:pass(0.1)
        local sight = { others = 1, load = load, slices = { api = slice } }
        View.post(crew.machine.state, sight, crew.machine.now)
        follow()
    end

    before_each(function()
        math.randomseed(1)
        crew = Crew.new(4, nil, 2)
    end)

    it("adds the others' attempts to every worker's counts", function()
        post({ ["10.0.0.1:1"] = 5, ["10.0.0.1:2"] = 3, ["10.9.9.9:1"] = 9 })
        crew:hold(12)
        assert.same({ 0, 2, 5, 5 }, crew.loads())
    end)

    it("is replaced, never added to", function()
        post({ ["10.0.0.1:1"] = 5 })
        post({ ["10.0.0.1:2"] = 1 })
        crew:hold(7)
        assert.same({ 2, 1, 2, 2 }, crew.loads())
    end)

    it("lapses 2 s after the last news, leaving the proxy its own counts", function()
        post({ ["10.0.0.1:1"] = 5 }, { 0.5, 1 })
        crew:pass(1.9)
        follow()
        assert.equal(0, crew:send(40)[1])
        crew:pass(0.2)
        follow()
        assert.near(10, crew:send(40)[1], 2)
        assert.equal(0, crew.workers[1].fleet.others)
    end)

    it("prefers the proxy's slice on ties, and on ties alone", function()
        post({}, { 0.5, 1 })
        for round = 1, 3 do
            crew:hold(2)
            assert.same({ round - 1, round - 1, round, round }, crew.loads())
            crew:hold(2)
            assert.same({ round, round, round, round }, crew.loads())
        end
    end)

    it("lets a slice run over the end and on at the start", function()
        post({}, { 0.75, 1.25 })
        crew:hold(2)
        assert.same({ 1, 0, 0, 1 }, crew.loads())
    end)

    it("cuts slices by weight", function()
        crew:reweigh({ 3, 1, 1, 1 })
        post({}, { 0, 0.5 })
        crew:hold(3)
        assert.same({ 3, 0, 0, 0 }, crew.loads())
    end)

    it("uses all endpoints alike if its slice is too thin to hold one", function()
        post({}, { 0.2, 0.3 })
        for _, count in ipairs(crew:send(100)) do
            assert.near(25, count, 2)
        end
    end)
end)
