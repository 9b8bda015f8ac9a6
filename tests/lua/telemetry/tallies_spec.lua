local Dict = require("support.fake_dict")
local Tallies = require("fairkeel.telemetry.tallies")

local function clock()
    return 0
end

describe("tallies", function()
    local dict, locks, one, other

    before_each(function()
        dict, locks = Dict.new(clock), Dict.new(clock)
        one, other = Tallies.new("backend", dict, locks), Tallies.new("backend", dict, locks)
        one:keep_only({ api = true })
        other:keep_only({ api = true })
    end)

    it("keep their counts while another worker holds the lock", function()
        one:add("api", 200, 2)
        other:add("api", 200, 3)
        locks:safe_add("metrics lock", true)
        assert.is_false(one:flush(0))
        locks:delete("metrics lock")
        assert.is_true(one:flush(0) and other:flush(0) and one:flush(0))
        assert.same({ ["200"] = { 5 } }, other:read("api"))
    end)

    it("free the room of a subject that has gone, even if a late request counts for it", function()
        one:add("api", 200, 1)
        one:flush(0)
        other:keep_only({})
        other:add("api", 200, 1)
        other:flush(0)
        assert.same({}, dict:get_keys())
    end)

    it("spread many subjects over several turns, and lose none", function()
        local subjects, turns = {}, 1
        for i = 1, 1000 do
            subjects["b" .. i] = true
            one:numbers("b" .. i, "time", 16)[1] = 1
        end
        one:keep_only(subjects)
        while not one:flush(0) and turns < 100 do
            turns = turns + 1
        end
        assert.is_true(turns > 1)
        assert.equal(1000, #dict:get_keys())
    end)
end)
