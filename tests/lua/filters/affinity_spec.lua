local Attempts = require("fairkeel.balancer.attempts")
local Exchange = require("support.exchange")
local Machine = require("support.machine")
local Seating = require("fairkeel.balancer.seating")
local affinity = require("fairkeel.filters.affinity")
local pool = require("support.pool")

local TOOLS = { md5 = require("support.policies").tools.md5, random = math.random }
local EJECTION = { ejection = { streak = 2, margin = 1, base = 2, most = 60 } }

describe("affinity", function()
    local machine, backend, state

    local function given(weights, spec, settings)
        math.randomseed(7)
        machine = Machine.new({ ttl_s = 1e6 })
        backend = pool(weights, settings, machine)
        spec = spec or {}
        spec.cookie, spec.attributes, spec.follow_canary = "s", "", true
        state = affinity.compile(spec, TOOLS)
    end

    local function reweigh(weights)
        backend.spec.endpoints = {}
        for port, weight in pairs(weights) do
            table.insert(
                backend.spec.endpoints,
                { host = "10.0.0.1", port = port, weight = weight }
            )
        end
        backend:configure(backend.spec, {})
    end

    local function begin(jar, route)
        local exchange = Exchange.new({ variables = { http_cookie = jar.cookie }, route = route })
        exchange.attempts = Attempts.new(backend)
        affinity.request(state, exchange)
        -- As `requestHeaders` may, between the two.
        exchange.variables.http_cookie = nil
        affinity.attempt(state, exchange)
        return exchange
    end

    -- One request of a client that keeps its cookie. Gives the port that answered, and Set-Cookie.
    local function visit(jar, broken, route)
        local exchange = begin(jar, route)
        local attempts = exchange.attempts
        local peer = attempts:next(machine.now)
        while broken and broken[peer.port] and attempts:has_spare() do
            attempts:fail(false)
            peer = attempts:next(machine.now)
        end
        local has_failed = broken and broken[peer.port]
        exchange.variables.status = has_failed and 502 or 200
        exchange.variables.upstream_header_time = has_failed and "-" or "0.001"
        attempts:judge(has_failed and "failed" or "good")
        affinity.response(state, exchange)
        attempts:close()
        local line = (exchange:response_header("Set-Cookie") or {})[1]
        jar.cookie = line and line:match("^[^;]*") or jar.cookie
        return not has_failed and peer.port or nil, line
    end

    local function crowd(size)
        local jars = {}
        for i = 1, size do
            jars[i] = {}
            jars[i].port = visit(jars[i])
        end
        return jars
    end

    -- How many sessions have moved to each port.
    local function moves(jars)
        local moved = {}
        for _, jar in ipairs(jars) do
            local port = visit(jar)
            moved[port] = port ~= jar.port and (moved[port] or 0) + 1 or moved[port]
            jar.port = port
        end
        return moved
    end

    local function session_on(port)
        for _, jar in ipairs(crowd(20)) do
            if jar.port == port then
                return jar
            end
        end
    end

    it("moves no persistent session when endpoints come or weights change", function()
        given({ 1, 1 })
        local jars = crowd(100)
        reweigh({ 1, 9, 5 })
        assert.same({}, moves(jars))
    end)

    it("gives a new endpoint its weight's share of balanced sessions, once", function()
        given({ 1, 1 }, { balanced = true })
        local jars = crowd(1000)
        assert.same({}, moves(jars))
        reweigh({ 10, 10 })
        assert.same({}, moves(jars))
        reweigh({ 10, 10, 5 })
        local moved = moves(jars)
        assert.near(200, moved[3], 50)
        assert.same({ [3] = moved[3] }, moved)
        assert.same({}, moves(jars))
    end)

    it("holds a balanced move back until the new endpoint is warm and answers", function()
        given({ 1 }, { balanced = true }, { slow_start = 10 })
        local jars = crowd(200)
        reweigh({ 1, 1 })
        assert.same({}, moves(jars))
        machine.now = 11
        for _, jar in ipairs(jars) do
            assert.same({ 1 }, { visit(jar, { [2] = true }) })
        end
        assert.near(100, moves(jars)[2], 30)
    end)

    it("moves only the sessions of an endpoint that is gone or has weight 0", function()
        for _, weights in ipairs({ { 1, 1 }, { 1, 1, 0 } }) do
            for _, balanced in ipairs({ true, false }) do
                given({ 1, 1, 1 }, { balanced = balanced })
                local jars = crowd(90)
                reweigh(weights)
                local moved = moves(jars)
                assert.equal(30, moved[1] + moved[2])
                assert.same({}, moves(jars))
            end
        end
    end)

    it("leaves an ejected endpoint for good, and risks no session on its trial", function()
        given({ 1, 1 }, nil, EJECTION)
        local jar = session_on(1)
        assert.same({ 2 }, { visit(jar, { true }) })
        assert.same({ 2 }, { visit(jar, { true }) })
        assert.is_string(select(2, visit(jar, { true })))
        machine.now = 3
        assert.same({ 2 }, { visit(jar) })
        assert.equal(1, (visit({})))
        assert.same({ 2 }, { visit(jar) })
    end)

    it("lets a session on a dead endpoint be the trial of one that has healed", function()
        given({ 1, 1 }, nil, EJECTION)
        local first, second = session_on(1), session_on(2)
        for _ = 1, 2 do
            visit(first, { true })
        end
        for _ = 1, 2 do
            assert.is_nil(visit(second, { false, true }))
        end
        assert.equal(1, (visit(second, { false, true })))
    end)

    it("after a failure changes the cookie only if told to", function()
        for change, port in pairs({ [false] = 1, [true] = 2 }) do
            given({ 1, 1 }, { change_on_failure = change })
            local jar = session_on(1)
            assert.equal(2, (visit(jar, { true })))
            assert.same({ port }, { visit(jar) })
        end
    end)

    it("never names an endpoint that did not answer", function()
        given({ 1, 1 }, { change_on_failure = true }, { retry = { attempts = 1 } })
        assert.same({}, { visit({}, { true, true }) })
        local jar = session_on(1)
        visit(jar, { true })
        assert.is_nil(begin(jar).attempts.pin:home())
    end)

    it("takes any other text for a new session", function()
        given({ 1, 1 }, { balanced = true })
        local real = session_on(1).cookie
        for _, cookie in ipairs({ "s=", "s=10.0.0.1:1", "s=%s%n", "s=" .. ("f"):rep(4000) }) do
            assert.matches("^s=%x+; ", select(2, visit({ cookie = cookie })))
        end
        for _, tail in ipairs({ "", "-1", "1.8", "nan", "0x1", "fff<b>" }) do
            local port, line = visit({ cookie = real:sub(1, 26) .. tail })
            assert.same({ 1, 45 }, { port, #line:match("^s=%x+") })
        end
    end)

    it("finds its own among cookies of one name, and accepts another backend's", function()
        given({ 1, 1 })
        local own, other = session_on(1).cookie, "s=00000000" .. session_on(2).cookie:sub(11)
        for _ = 1, 2 do
            assert.same({ 1 }, { visit({ cookie = other .. "; " .. own }) })
            assert.equal(2, (visit({ cookie = other })))
        end
    end)

    it("gives the cookie a path that browsers will match", function()
        given({ 1 })
        for path, expected in pairs({ ["/a b/é"] = "/a%20b/%C3%A9", ["/a/b;c/d;e"] = "/a/" }) do
            local _, line = visit({}, nil, { type = "Prefix", path = path })
            assert.equal(expected, line:match("Path=(.*); HttpOnly$"))
        end
        assert.matches("Path=/;", select(2, visit({}, nil, { type = "Regex", path = "/a.*" })))
    end)

    it("waits for a seat on its endpoint, ahead of later requests, unless it is exempt", function()
        given({ 1, 1 })
        local jar = session_on(1)
        local function seated(from, is_exempt)
            machine.now = machine.now + 0.01
            local attempts = begin(from).attempts
            attempts.seating = Seating.new(backend, 1, 1, is_exempt)
            attempts:next(machine.now)
            return attempts
        end
        local running, waiting = seated(jar), seated(jar)
        assert.same({ false, true }, { waiting.endpoint, waiting.is_full })
        local exempt = seated(jar, true)
        assert.equal(1, exempt.endpoint.peer.port)
        exempt:close()
        running:close()
        assert.equal(2, seated({}).endpoint.peer.port)
        assert.is_true(seated({}).is_full)
        assert.equal(1, waiting:next(machine.now).port)
    end)
end)
