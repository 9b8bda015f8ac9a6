local Crew = require("support.crew")
local Summary = require("fairkeel.fleet.summary")

local FIRST = "10.0.0.1:1"

describe("a worker's summary", function()
    local crew, dict, summary, facts

    local function keep(after_s)
        crew:pass(after_s or 0)
        return summary:keep(facts, crew.machine.now)
    end

    local function open()
        local attempts = crew:open()
        table.insert(facts.requests, attempts)
        facts.moves = facts.moves + 1
        return attempts
    end

    local function merged(members)
        return Summary.merge(dict, members or { { id = 1 } })
    end

    before_each(function()
        crew = Crew.new(1)
        dict = crew.machine.state
        summary = Summary.new(dict, 1)
        facts = { requests = {}, version = 7, moves = 0, is_alone = false }
        facts.backends = { api = crew.workers[1] }
    end)

    it("counts an attempt more the longer it has lasted", function()
        open()
        local loads = {}
        for i = 1, 6 do
            keep(i == 1 and 0 or 0.125)
            loads[i] = merged().load[FIRST] or 0
            assert.same({ [FIRST] = 1 }, merged().active)
        end
        assert.same({ 0, 25, 50, 75, 100, 100 }, loads)
    end)

    it("leaves out a request with no open attempt", function()
        open():close()
        keep(1)
        assert.same({}, merged().active)
    end)

    it("counts only recent attempts towards a slice", function()
        open()
        keep(4)
        open()
        keep(2)
        assert.same({ api = 1 }, merged().recent)
    end)

    it("names what is open to an endpoint of weight 0, as the file names it", function()
        local backend = crew.workers[1]
        local named = { host = "db.test", port = 1, weight = 1, dns = true }
        table.insert(backend.spec.endpoints, named)
        backend:configure(backend.spec, { ["db.test"] = "10.0.0.8 10.0.0.9" })
        for _ = 1, 3 do
            open()
        end
        keep()
        assert.same({}, merged().draining)

        named.weight, backend.spec.endpoints[1].weight, facts.version = 0, 0, 8
        backend:configure(backend.spec, { ["db.test"] = "10.0.0.8 10.0.0.9" })
        keep()
        assert.same({ api = { [FIRST] = 1, ["db.test:1"] = 2 } }, merged().draining)
    end)

    it("names what is open to an address that a name of weight 0 no longer has", function()
        local backend = crew.workers[1]
        local named = { host = "db.test", port = 1, weight = 1, dns = true }
        backend.spec.endpoints = { named }
        backend:configure(backend.spec, { ["db.test"] = "10.0.0.8" })
        open()
        backend:configure(backend.spec, { ["db.test"] = "10.0.0.9" })
        named.weight = 0
        backend:configure(backend.spec, { ["db.test"] = "10.0.0.9" })
        keep()
        assert.same({ api = { ["db.test:1"] = 1 } }, merged().draining)
    end)

    it("names what is open from before a backend was removed and added again", function()
        open()
        facts.backends.api = Crew.new({ 0 }).workers[1]
        keep()
        assert.same({ api = { [FIRST] = 1 } }, merged().draining)
    end)

    it("is rewritten often only under traffic in a fleet", function()
        local function writes_in_ten_seconds(moves)
            local writes = spy.on(dict, "safe_set")
            for _ = 1, 320 do
                facts.moves = facts.moves + moves
                keep(1 / 32)
            end
            writes:revert()
            return #writes.calls
        end
        assert.equal(10, writes_in_ten_seconds(0))
        assert.equal(160, writes_in_ten_seconds(1))
        facts.is_alone = true
        assert.near(45, writes_in_ten_seconds(1), 1)
    end)

    it("adds up with those of the living workers, at the oldest version", function()
        open()
        keep(1)
        for id, version in pairs({ [2] = 6, [3] = 5 }) do
            facts.version = version
            Summary.new(dict, id):keep(facts, crew.machine.now)
        end
        local all = merged({ { id = 1 }, { id = 2 } })
        assert.same({ 6, 2, 200 }, { all.version, all.active[FIRST], all.load[FIRST] })
    end)

    it("makes the version unknown while it is missing", function()
        keep()
        assert.equal(0, merged({ { id = 1 }, { id = 2 } }).version)
        assert.equal(0, merged({}).version)
        crew:pass(6)
        assert.equal(0, merged().version)
    end)

    it("says when it finds no room", function()
        dict.room = 0
        assert.is_false(keep())
    end)
end)
