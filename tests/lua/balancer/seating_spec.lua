local Backend = require("fairkeel.balancer.backend")
local Machine = require("support.machine")
local Seating = require("fairkeel.balancer.seating")
local pool = require("support.pool")

local CAPACITY = 4

describe("seats on endpoints", function()
    local machine, backend

    local function seats()
        local all = {}
        for i, endpoint in ipairs(backend.endpoints) do
            all[i] = backend.peers:seats(endpoint.peer)
        end
        return all
    end

    local function sit(port, width)
        local seating = Seating.new(backend, width, CAPACITY, false)
        assert.is_true(seating:try(backend.endpoints[port]))
        return seating
    end

    local function pick(width, patience_s, on)
        local seating = Seating.new(on or backend, width, CAPACITY, false)
        local endpoint, is_full = seating:pick(nil, nil, patience_s)
        return endpoint and endpoint.peer.port or is_full and "full", seating
    end

    before_each(function()
        math.randomseed(1)
        machine = Machine.new({ ttl_s = 1e6 })
        backend = pool({ 1 }, nil, machine)
    end)

    for _, algorithm in ipairs({ "least_connections", "round_robin", "two_choices", "ewma" }) do
        it("fill up over all workers, and no further, with " .. algorithm, function()
            local weights, settings = { 9, 1, 1, 1, 1, 1 }, { algorithm = algorithm }
            local workers = { pool(weights, settings, machine), (pool(weights, settings, machine)) }
            backend = workers[1]
            for i = 1, 12 do
                assert.is_number((pick(2, nil, workers[i % 2 + 1])))
            end
            assert.equal("full", pick(1))
            assert.same({ 4, 4, 4, 4, 4, 4 }, seats())
        end)
    end

    it("are given back once, however often they are released", function()
        sit(1, 1)
        local seating = sit(1, 2)
        seating:release()
        seating:release()
        assert.same({ 1 }, seats())
    end)

    it("are given back if another worker took them first", function()
        local peers, add = backend.peers, backend.peers.add_seats
        function peers.add_seats(_, peer, amount)
            peers.add_seats = nil
            add(peers, peer, 3)
            return add(peers, peer, amount)
        end
        assert.equal("full", pick(2))
        assert.same({ 3 }, seats())
    end)

    it("are not sought on an endpoint that was tried, and none left is not full", function()
        backend = pool({ 1, 1 }, nil, machine)
        sit(2, 4)
        local seating = Seating.new(backend, 1, CAPACITY, false)
        local tried = { [backend.endpoints[1].peer] = "failed" }
        assert.same({ nil, true }, { seating:pick(tried) })
        tried[backend.endpoints[2].peer] = "failed"
        assert.same({ nil, false }, { seating:pick(tried) })
    end)

    it("are overdrawn by an exempt request only when all are taken", function()
        backend = pool({ 9, 1 }, nil, machine)
        sit(1, 4)
        Seating.new(backend, 4, CAPACITY, true):pick()
        assert.same({ 4, 4 }, seats())
        local last = Seating.new(backend, 1, CAPACITY, true)
        last:pick()
        assert.same({ true, { 5, 4 } }, { last:is_seated(), seats() })
    end)

    it("are kept for a wide request as they come free", function()
        local one, two = sit(1, 1), sit(1, 2)
        local port, wide = pick(4, 10)
        two:release()
        assert.same({ 1, false, "full" }, { port, wide:is_seated(), (pick(1, 10)) })
        one:release()
        assert.same({ true, { 4 } }, { wide:is_seated(), seats() })
    end)

    it("are gathered by one request at a time, whichever backend it is for", function()
        local other = Backend.new("other", machine:backend_deps())
        other:configure(backend.spec, {})
        sit(1, 2)
        local _, first = pick(3, 10)
        assert.same({ "full", "full" }, { pick(3, 10), (pick(3, 10, other)) })
        first:release()
        assert.equal(1, pick(3, 10, other))
    end)

    it("are not gathered by a request that cannot wait", function()
        sit(1, 2)
        assert.same({ "full", "full" }, { pick(3), (pick(3, -5)) })
        assert.same({ 2 }, seats())
    end)
end)
