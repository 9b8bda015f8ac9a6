local Crew = require("support.crew")
local Exchange = require("fairkeel.fleet.exchange")
local Summary = require("fairkeel.fleet.summary")
local json = require("cjson")

local STEP_S = 0.125

describe("a proxy's exchange of reports", function()
    local crew, exchange, held, answer, reports, loads_of_script

    local function call(command, _, _, _, id, load, about, shares)
        if command == "script" then
            loads_of_script = loads_of_script + 1
            return "sha"
        end
        table.insert(reports, {
            id = id,
            load = json.decode(load),
            about = about and json.decode(about),
            shares = shares and json.decode(shares),
        })
        return { answer.others, json.encode(answer.load), about and json.encode(answer.slices) }
    end

    local function step()
        crew:pass(STEP_S)
        return exchange:step(call, held, { api = crew.workers[1] }, crew.machine.now)
    end

    -- Returns how many reports were sent.
    local function run(seconds, moves)
        reports = {}
        for _ = 1, seconds / STEP_S do
            held.moves = held.moves + moves
            step()
        end
        return #reports
    end

    before_each(function()
        crew = Crew.new(2, { ejection = { streak = 1, margin = 1, base = 100, most = 100 } })
        exchange, held = Exchange.new("p1", "web1"), Summary.merge(crew.machine.state, {})
        answer, reports, loads_of_script = { others = 1, load = {}, slices = {} }, {}, 0
    end)

    it("only shows that it lives while it is idle, or holds the same", function()
        assert.equal(8, run(6, 0))
        held.load = { ["a:1"] = 100 }
        assert.equal(8, run(6, 0))
    end)

    it("only shows that it lives while it is alone, however busy", function()
        answer.others = 0
        assert.equal(8, run(6, 1))
    end)

    it("reports at every step under traffic, mostly its load alone", function()
        assert.equal(48, run(6, 1))
        assert.same({ id = "p1", load = {} }, reports[2])
    end)

    it("reports at once that its attempts have aged", function()
        step()
        held.load = { ["a:1"] = 50 }
        step()
        assert.same({ ["a:1"] = 50 }, reports[2].load)
    end)

    it("tells at once of a new version and of draining, which a user may wait for", function()
        answer.others = 0
        step()
        held.version = 9
        step()
        held.draining = { api = { ["a:1"] = 1 } }
        step()
        assert.equal(9, reports[2].about.version)
        assert.same(held.draining, reports[3].about.draining)
    end)

    it("tells its name, its counts and who is out", function()
        crew:answer(2, "failed")
        held.active = { ["10.0.0.1:1"] = 3 }
        step()
        local about = reports[1].about
        assert.same({ "web1", held.active }, { about.name, about.active })
        assert.same({ api = { ["10.0.0.1:2"] = "ejected" } }, about.out)
    end)

    it("gives the others' load in attempts, and keeps its slices between full reports", function()
        answer = { others = 2, load = { ["a:1"] = 250 }, slices = { api = { 0, 0.5 } } }
        for moves = 1, 2 do
            held.moves = moves
            assert.same({ others = 2, load = { ["a:1"] = 2.5 }, slices = answer.slices }, step())
        end
        assert.is_nil(step())
    end)

    it("asks for a slice only under lasting load", function()
        local function shares_after(seconds, recent)
            held.recent = recent
            run(seconds, 0)
            return reports[#reports].shares
        end
        assert.same({}, shares_after(30, { api = 1 }))
        assert.near(800, shares_after(15, { api = 8 }).api, 5)
        assert.same({}, shares_after(5, {}))
    end)

    it("loads the script once for each connection, and then says everything", function()
        run(2, 1)
        exchange:rewind()
        run(STEP_S, 0)
        assert.equal(2, loads_of_script)
        assert.equal("web1", reports[1].about.name)
    end)
end)
