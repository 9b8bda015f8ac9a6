local Crew = require("support.crew")
local verdict_on = require("fairkeel.health.outliers").verdict_on

local function crew_of(size, changes)
    local ejection = { streak = 5, margin = 0.2, base = 2, most = 60 }
    for name, value in pairs(changes or {}) do
        ejection[name] = value
    end
    local timeouts = { connect = 5, send = 60, read = 60 }
    return Crew.new(size, { ejection = ejection, timeouts = timeouts }, 4)
end

-- Each endpoint fails at its rate, or else at `rest`.
local function failing(rates, rest)
    return function(port)
        return math.random() < (rates[port] or rest or 0) and "failed" or "good"
    end
end

-- How long until the endpoint gets a request again, to a tenth of a second; and that request.
local function wait_for_trial(crew, port)
    for tenths = 1, 1000 do
        crew:pass(0.1)
        local attempts, picked = crew:open()
        if picked == port then
            return tenths / 10, attempts
        end
        attempts:close()
    end
    error("no trial")
end

local function trial_of(crew, port)
    return (select(2, wait_for_trial(crew, port)))
end

describe("ejection", function()
    before_each(function()
        math.randomseed(1)
    end)

    it("counts 5xx, but not what a client can cause", function()
        for verdict, statuses in pairs({
            good = { 101, 200, 304 },
            neutral = { 400, 404, 429, 499, 501, 505, 508 },
            failed = { 500, 502, 503, 504, 599 },
        }) do
            for _, status in ipairs(statuses) do
                assert.equal(verdict, verdict_on(status))
            end
        end
        assert.equal("neutral", verdict_on(nil))
    end)

    it("takes only some gRPC codes for the endpoint's failure", function()
        local on_grpc = require("fairkeel.health.outliers").verdict_on_grpc
        local by_verdict = { good = {}, neutral = {}, failed = {} }
        for code = 0, 16 do
            table.insert(by_verdict[on_grpc(200, tostring(code))], code)
        end
        assert.same({ { 0 }, { 2, 13, 14, 15 } }, { by_verdict.good, by_verdict.failed })
        assert.same({ "good", "failed" }, { on_grpc(200, nil), on_grpc(502, nil) })
    end)

    describe("by a streak", function()
        it("adds up the failures that different workers see", function()
            local crew = crew_of(4)
            crew:answer(2, "failed", 4)
            assert.same({}, crew:out("ejected"))
            crew:answer(2, "failed")
            assert.same({ 2 }, crew:out("ejected"))
            assert.equal(0, crew:send(100)[2])
            assert.same({ "backend api: 10.0.0.1:2 is ejected for 2s" }, crew.machine.log)
        end)

        it("starts again at a success, but not at a 4xx or a hang-up", function()
            local crew = crew_of(4)
            crew:answer(1, "failed", 4)
            crew:answer(1, "good")
            crew:answer(1, "failed", 4)
            crew:answer(1, "neutral", 100)
            assert.same({}, crew:out("ejected"))
            crew:answer(1, "failed")
            assert.same({ 1 }, crew:out("ejected"))
        end)

        it("counts a failure that a retry hid from the client", function()
            local crew = crew_of(2)
            for _ = 1, 5 do
                local attempts = crew:open_to(1)
                attempts:fail(false)
                attempts:next(crew.machine.now)
                crew.finish(attempts, "good")
            end
            assert.same({ 1 }, crew:out("ejected"))
        end)

        it("takes a burst of failures as one strike", function()
            local crew, open = crew_of(4), {}
            for i = 1, 50 do
                open[i] = crew:open_to(1)
                open[i]:close()
            end
            for _, attempts in ipairs(open) do
                attempts:judge("failed")
            end
            assert.equal(1, #crew.machine.log)
            local waited_s, trial = wait_for_trial(crew, 1)
            assert.near(2, waited_s, 0.11)
            crew.finish(trial, "good")
            crew:answer(1, "failed", 4)
            assert.same({}, crew:out("ejected"))
        end)
    end)

    describe("by the failure rate", function()
        local function first_ejected(crew, reply, requests, gap_s)
            for _ = 1, requests do
                crew:send(1, reply, gap_s)
                if crew.machine.log[1] then
                    break
                end
            end
            return crew:out("ejected")
        end

        it("finds an endpoint that fails a third of its requests", function()
            for _, gap_s in ipairs({ 0.001, 0.02 }) do
                local crew, reply = crew_of(8, { streak = 1e6 }), failing({ [3] = 0.33 }, 0.01)
                assert.same({ 3 }, first_ejected(crew, reply, 800, gap_s))
            end
        end)

        it("weighs a busy pool's good attempts in full, though it posts them in batches", function()
            local crew, turn = crew_of(4, { streak = 1e6 }), 0
            -- Only the first fails, once in eight: within the margin, unless the rest go missing.
            local function every_eighth(port)
                turn = turn + (port == 1 and 1 or 0)
                return port == 1 and turn % 8 == 0 and "failed" or "good"
            end
            assert.same({}, first_ejected(crew, every_eighth, 20000, 0.0001))
            assert.same({ 2 }, first_ejected(crew, failing({ [2] = 0.6 }), 20000, 0.0001))
        end)

        it("keeps to the margin, however sure the difference is", function()
            for margin, expected in pairs({ [0.2] = {}, [0.05] = { 1 } }) do
                local crew, turn = crew_of(4, { margin = margin }), 0
                local function every_tenth(port)
                    turn = turn + (port == 1 and 1 or 0)
                    return port == 1 and turn % 10 == 0 and "failed" or "good"
                end
                assert.same(expected, first_ejected(crew, every_tenth, 4000, 0.001))
            end
        end)

        it("leaves a pool alone that fails evenly at a low rate", function()
            for size, per_s in pairs({ [2] = 200, [8] = 10, [32] = 30 }) do
                local crew = crew_of(size)
                crew:send(30000, failing({}, 0.05), 1 / per_s)
                assert.same({}, crew.machine.log)
            end
        end)

        it("leaves a pool alone that fails evenly at a high rate", function()
            local crew = crew_of(8, { streak = 1e6 })
            crew:send(20000, failing({}, 0.5), 0.01)
            assert.same({}, crew.machine.log)
        end)

        it("forgets failures after 20 s", function()
            for pause_s, expected in pairs({ [9] = { 1 }, [20] = {} }) do
                local crew = crew_of(4, { streak = 1e6 })
                crew:answer(1, "failed", 4)
                crew:pass(pause_s)
                crew:answer(2, "good", 100)
                crew:answer(1, "failed")
                assert.same(expected, crew:out("ejected"))
            end
        end)
    end)

    describe("ends by a trial", function()
        local crew

        before_each(function()
            crew = crew_of(4)
            crew:answer(1, "failed", 5)
        end)

        it("which comes ever later, up to the longest time", function()
            for _, expected_s in ipairs({ 2, 4, 8, 16, 32, 60, 60 }) do
                local waited_s, trial = wait_for_trial(crew, 1)
                assert.near(expected_s, waited_s, 0.11)
                crew.finish(trial, "failed")
            end
        end)

        it("which is the only request that the endpoint gets from any worker", function()
            local trial = trial_of(crew, 1)
            assert.equal(0, crew:send(500, nil, 0.05)[1])
            crew.finish(trial, "good")
            assert.near(100, crew:send(400)[1], 4)
        end)

        it("which the next request repeats after a 4xx or a hang-up", function()
            crew.finish(trial_of(crew, 1), "neutral")
            assert.same({ 1 }, crew:out("ejected"))
            assert.equal(0.1, (wait_for_trial(crew, 1)))
        end)

        it("which is never a retry, but may be retried", function()
            local retried = crew:open()
            crew:pass(2)
            retried:fail(false)
            assert.not_equal(1, retried:next(crew.machine.now).port)

            local trial = trial_of(crew, 1)
            assert.is_true(trial:has_spare())
            trial:fail(false)
            assert.not_equal(1, trial:next(crew.machine.now).port)
            crew.finish(trial, "good")
            assert.same({ 1 }, crew:out("ejected"))
        end)

        it("which is repeated if it hangs, or its worker dies", function()
            trial_of(crew, 1)
            assert.near(30, wait_for_trial(crew, 1), 0.11)
        end)

        it("which may take longer than its claim", function()
            local slow = trial_of(crew, 1)
            trial_of(crew, 1)
            crew.finish(slow, "good")
            assert.same({}, crew:out("ejected"))
        end)

        it("whose verdict is void once a later one has decided", function()
            for late, case in pairs({ good = { "failed", { 1 } }, failed = { "good", {} } }) do
                crew = crew_of(4)
                crew:answer(1, "failed", 5)
                local slow = trial_of(crew, 1)
                crew.finish(trial_of(crew, 1), case[1])
                crew.finish(slow, late)
                assert.same(case[2], crew:out("ejected"))
            end
        end)

        it("after which strikes are remembered for the longest time", function()
            for _, case in ipairs({ { 59, 4 }, { 61, 2 } }) do
                crew = crew_of(4)
                crew:answer(1, "failed", 5)
                crew.finish(trial_of(crew, 1), "good")
                crew:pass(case[1])
                crew:answer(1, "failed", 5)
                assert.near(case[2], wait_for_trial(crew, 1), 0.11)
            end
        end)

        it("or is forgotten after an hour without one", function()
            assert.same({ 1 }, crew:out("ejected"))
            crew:pass(3700)
            assert.same({}, crew:out("ejected"))
        end)

        it("and not by leaving and joining again", function()
            crew:reweigh({ nil, 1, 1, 1 })
            crew:reweigh({ 1, 1, 1, 1 })
            assert.same({ 1 }, crew:out("ejected"))
        end)
    end)

    describe("is capped", function()
        it("at half, rounded down", function()
            for size = 1, 7 do
                local crew = crew_of(size)
                crew:send(300, failing({}, 1))
                assert.equal(math.floor(size / 2), #crew:out("ejected"))
            end
        end)

        it("also when the pool shrinks", function()
            local crew = crew_of(4)
            crew:send(100, failing({ 1, 1 }))
            crew:reweigh({ 1, 1, 1, 0 })
            assert.equal(1, #crew:out("ejected"))
            crew:reweigh({ 1 })
            assert.same({ 10 }, crew:send(10))
        end)

        it("under any mix of failures, delays and changes", function()
            for seed = 1, 25 do
                math.randomseed(seed)
                local size = math.random(2, 9)
                local crew = crew_of(size, { streak = math.random(3), base = 0.5 })
                local open, rates, serving = {}, {}, size
                for _ = 1, 600 do
                    local dice = math.random()
                    if dice < 0.02 then
                        local weights = { 1 }
                        serving = 1
                        for port = 2, size do
                            weights[port] = math.random() < 0.8 and math.random(0, 3) or nil
                            serving = serving + math.min(weights[port] or 0, 1)
                        end
                        crew:reweigh(weights)
                    elseif dice < 0.1 then
                        rates[math.random(size)] = math.random(0, 2) / 2
                        crew:pass(math.random())
                    elseif dice < 0.55 or not open[1] then
                        local attempts, port = crew:open()
                        assert.is_number(port)
                        open[#open + 1] = attempts
                        assert.is_true(2 * #attempts.backend.usable >= serving)
                    else
                        local attempts = table.remove(open, math.random(#open))
                        crew.finish(attempts, failing(rates, 1)(attempts.endpoint.peer.port))
                    end
                end
                assert.is_true(2 * #crew:out("ejected") <= serving)
            end
        end)

        it("but swaps a healed endpoint for a failing one at once", function()
            local crew = crew_of(2)
            crew:send(1000, failing({ 1, 0 }), 0.1)
            assert.same({ 1 }, crew:out("ejected"))
            assert.is_true(crew:send(100, failing({ 0, 1 }), 0.01)[2] <= 7)
            assert.same({ 2 }, crew:out("ejected"))
        end)

        it("and tries the ejected no more often than the base time for that", function()
            local crew = crew_of(2)
            crew:answer(1, "failed", 5)
            assert.is_true(crew:send(1000, failing({}, 1), 0.02)[1] <= 12)
        end)

        it("and lets the whole pool back soon after a long outage of all", function()
            local crew = crew_of(4)
            crew:send(6000, failing({}, 1), 0.05)
            crew:send(200, nil, 0.05)
            assert.same({}, crew:out("ejected"))
        end)
    end)

    it("leaves nothing in the dict of endpoints that are gone", function()
        local crew = crew_of(4)
        crew:send(200, failing({ 1, 0.3 }))
        crew:reweigh({})
        crew:pass(13 * 3600)
        assert.same({ "last stamp" }, crew.machine.state:get_keys())
    end)

    it("reports a full dict, and goes on serving", function()
        local crew, reports = crew_of(2), 0
        crew.machine.state.room = 0
        for _, backend in ipairs(crew.workers) do
            backend.board.on_full = function()
                reports = reports + 1
            end
        end
        assert.near(50, crew:send(100, failing({ 1 }))[2], 2)
        assert.is_true(reports > 0)
    end)
end)
