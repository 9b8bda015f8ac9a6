local Dict = require("support.fake_dict")
local Problems = require("fairkeel.telemetry.problems")

describe("faults", function()
    it("stay few when every route fails, and make room as they lapse", function()
        local now, lines = 0, 0
        local dict = Dict.new(function()
            return now
        end)
        local problems = Problems.new(dict, function()
            lines = lines + 1
        end)
        for route = 1, 1000 do
            problems:note_fault("route /" .. route, "closed")
        end
        assert.equal(33, lines)
        assert.is_string(problems:all().more)

        now = 30
        problems:note_fault("route /1", "still closed")
        now = 61
        problems:note_fault("route /1000", "closed")
        assert.same({ ["route /1"] = "still closed", ["route /1000"] = "closed" }, problems:all())
    end)
end)
