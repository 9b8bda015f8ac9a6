local Dict = require("support.fake_dict")
local retry_after = require("fairkeel.flow.retry_after")

describe("the hint on a refusal", function()
    local now, dict

    local function hint(level)
        return retry_after(dict, level or "web", now, math.random)
    end

    local function span(level)
        local least, most = math.huge, 0
        for _ = 1, 500 do
            local seconds = hint(level)
            least, most = math.min(least, seconds), math.max(most, seconds)
        end
        return { least, most }
    end

    -- Clients that are always refused, and come back exactly when told to.
    local function obey(seconds)
        local due = { [now] = 200 }
        for _ = 1, seconds do
            for _ = 1, due[now] or 0 do
                local back_at = now + hint()
                due[back_at] = (due[back_at] or 0) + 1
            end
            now = now + 1
        end
    end

    before_each(function()
        math.randomseed(1)
        now = 1000
        dict = Dict.new(function()
            return now
        end)
    end)

    it("starts at a second, and is spread out", function()
        assert.same({ 1, 3 }, span())
    end)

    it("grows to a ceiling while clients obey, for that level alone", function()
        obey(20)
        assert.same({ 11, 23 }, span())
        obey(300)
        assert.same({ 30, 61 }, span())
        assert.same({ 1, 3 }, span("other"))
    end)

    it("recovers once the refusals stop", function()
        obey(100)
        now = now + 33
        assert.same({ 1, 3 }, span())
    end)

    it("is at least a second in a worker whose clock lags the first to refuse", function()
        hint()
        now = now - 0.001
        assert.same({ 1, 3 }, span())
    end)

    it("is still given when the dict is full", function()
        dict.room = 0
        assert.same({ 1, 3 }, span())
    end)
end)
