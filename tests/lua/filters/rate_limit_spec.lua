local Dict = require("support.fake_dict")
local Exchange = require("support.exchange")
local Machine = require("support.machine")
local rate_limit = require("fairkeel.filters.rate_limit")

local md5 = require("support.policies").tools.md5

local function rate(count, period, burst)
    return { count = count, period = period, burst = burst }
end

describe("a rate limit", function()
    local machine, clients

    before_each(function()
        math.randomseed(3)
        machine = Machine.new({ ttl_s = 1e6 })
        clients = Dict.new(machine.clock)
    end)

    -- One worker's way to send a request, and the worker.
    local function limiter(spec, dict)
        local worker = machine:worker()
        spec.rates, spec.status, spec.connections_status = spec.rates or {}, 429, 503
        local state = rate_limit.compile(
            spec,
            { clients = dict or clients, ledger = worker.ledger, clock = machine.clock, md5 = md5 }
        )
        return function(address, charged)
            local exchange =
                Exchange.new({ variables = { binary_remote_addr = address or "abcd" } })
            exchange.charged = charged
            exchange.answer = rate_limit.request(state, exchange) or 200
            function exchange.finish()
                rate_limit.finish(state, exchange)
            end
            return exchange
        end,
            worker
    end

    local function admitted(send, count)
        local sum = 0
        for _ = 1, count do
            sum = sum + (send().answer == 200 and 1 or 0)
        end
        return sum
    end

    it("decides as a bucket that leaks does, whatever the pauses", function()
        local send, level_ms, now_ms = limiter({ rates = { rate(4, 1, 8) } }), 0, 0
        for _ = 1, 5000 do
            local pause_ms = ({ 0, 0, 10, 10, 50, 250, math.random(300) * 10 })[math.random(7)]
            now_ms, level_ms = now_ms + pause_ms, math.max(0, level_ms - pause_ms)
            machine.now = now_ms / 1000
            local fits = level_ms <= 8 * 250
            level_ms = level_ms + (fits and 250 or 0)
            assert.equal(fits and 200 or 429, send().answer)
        end
    end)

    it("lets a quick client below its rate save up no credit", function()
        local send = limiter({ rates = { rate(10000, 1, 100) } })
        for ms = 1, 500 do
            machine.now = ms / 1000
            assert.equal(2, admitted(send, 2))
        end
        assert.near(101, admitted(send, 1000), 20)
    end)

    it("charges one rate nothing for what the other refuses, and says how long to wait", function()
        local send = limiter({ rates = { rate(1, 1, 0), rate(1, 60, 2) } })
        for second = 0, 2 do
            machine.now = second * 1.01
            assert.equal(1, admitted(send, 100))
        end
        machine.now = 20.5
        assert.equal("40", send():response_header("Retry-After"))
        machine.now = 60
        assert.equal(1, admitted(send, 100))
    end)

    it("charges a request that is routed again once, but has it hold a connection", function()
        local send = limiter({ rates = { rate(1, 60, 1) }, connections = 1 })
        local first = send()
        first.finish()
        local again = send(nil, first.charged)
        assert.same({ 200, 503 }, { again.answer, send().answer })
        again.finish()
        local second = send()
        second.finish()
        assert.same({ 200, 429 }, { second.answer, send().answer })
        assert.equal(429, send(nil, "another route's").answer)
    end)

    it("is exact however the calls of several workers interleave", function()
        local pausing = {}
        for _, name in ipairs({ "get", "incr", "expire" }) do
            pausing[name] = function(_, ...)
                coroutine.yield()
                return clients[name](clients, ...)
            end
        end
        for round = 0, 200 do
            machine.now = round * 1000
            local spec, threads, sum = { rates = { rate(1, 1, 9), rate(1, 60, 5) } }, {}, 0
            for i = 1, 4 do
                local send = limiter(spec, pausing)
                threads[i] = coroutine.create(function()
                    local own = admitted(send, 3)
                    sum = sum + own
                end)
            end
            for _ = 1, 10000 do
                local i = #threads > 0 and math.random(#threads)
                if i and assert(coroutine.resume(threads[i])) then
                    if coroutine.status(threads[i]) == "dead" then
                        table.remove(threads, i)
                    end
                end
            end
            assert.equal(6, sum)
            -- Each entry lasts until its bucket is empty, and no longer.
            for key, lasts_s in pairs({ ["rate1 "] = 6, ["rate60 "] = 360 }) do
                local item = clients.items[key .. md5("Prefix shop.test /"):sub(1, 16) .. "abcd"]
                assert.near(machine.now + lasts_s, item.expires_at, 0.002)
            end
        end
    end)

    it("frees a connection once, and keeps none for a refused request", function()
        local send, worker = limiter({ connections = 2, rates = { rate(1, 60, 2) } })
        local first = send()
        assert.same({ 200, 503 }, { send().answer, send().answer })
        first.finish()
        first.finish()
        local third = send()
        assert.equal(200, third.answer)
        third.finish()
        assert.equal(429, send().answer)
        machine:pass(120, { worker })
        assert.same({ 200, 503 }, { send().answer, send().answer })
    end)

    it("keeps silent connections counted, and gets back those of a dead worker", function()
        local spec = { connections = 3 }
        local send, living = limiter(spec)
        local doomed, dead = limiter(spec)
        local held = { send(), doomed(), doomed() }
        machine:pass(60, { living, dead })
        assert.equal(503, send().answer)
        machine:pass(4, { living })
        assert.equal(2, admitted(send, 5))
        assert.equal(200, held[1].answer)
    end)

    it("counts connections again after their entry was pushed out", function()
        local spec = { connections = 2 }
        local send, one = limiter(spec)
        local other_send, other = limiter(spec)
        local held = { send(), other_send() }
        clients.items = {}
        machine:pass(3, { one, other })
        assert.equal(503, send().answer)
        held[2].finish()
        assert.equal(1, admitted(send, 5))
    end)

    it(
        "keeps nothing of clients that have left, and nothing among the endpoints' counts",
        function()
            local send, worker = limiter({ connections = 1, rates = { rate(1, 1, 1) } })
            for i = 1, 500 do
                send(("%04d"):format(i)).finish()
            end
            assert.same({ 0, 1000 }, { #machine.counts:get_keys(), #clients:get_keys() })
            machine:pass(7, { worker })
            assert.same({}, clients:get_keys())
        end
    )

    it("refuses, and says why, if it cannot keep count", function()
        local exchange = limiter({ rates = { rate(1, 1, 1) } }, Dict.new(machine.clock, 0))()
        assert.equal(503, exchange.answer)
        assert.matches("raise %-%-dict%-size", exchange.complaints.clients)
    end)
end)
