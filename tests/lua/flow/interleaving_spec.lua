local Storm = require("support.storm")

local SEEDS = 20

local function weather(mishaps, expected)
    local seen = {}
    for seed = 1, SEEDS do
        math.randomseed(seed)
        local ok, fault = pcall(function()
            local storm = Storm.new(seen)
            storm:rage(3, mishaps)
            storm:calm_down()
        end)
        assert(ok, ("seed %d: %s"):format(seed, fault))
    end
    for _, event in ipairs({ "walk-in", "grant", "refusal", expected }) do
        assert.is_true((seen[event] or 0) >= 20, "too few of: " .. event)
    end
end

describe("in any interleaving, limits hold, waiters are answered and seats come back", function()
    it("when nothing goes wrong", function()
        weather({})
    end)

    it("when workers are killed, the arbiter's too", function()
        weather({ "kill" }, "late grant")
    end)

    it("when limits change", function()
        weather({ "change_limits" })
    end)

    it("when rules change", function()
        weather({ "change_rules", "change_limits" })
    end)

    it("when dry runs begin and end", function()
        weather({ "run_dry" }, "dry run")
    end)

    it("when a deposed arbiter carries on", function()
        weather({ "depose", "change_rules" }, "late grant")
    end)

    it("when the dict is full", function()
        weather({ "fill_dict", "fill_dict", "change_limits" }, "late grant")
    end)

    it("when all of that happens", function()
        weather({ "kill", "change_limits", "change_rules", "run_dry", "depose", "fill_dict" })
    end)
end)
