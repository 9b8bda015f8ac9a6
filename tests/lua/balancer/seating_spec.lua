local Attempts = require("fairkeel.balancer.attempts")
local Machine = require("support.machine")
local Seating = require("fairkeel.balancer.seating")
local pool = require("support.pool")

describe("seats on endpoints", function()
    local machine, backend

    before_each(function()
        machine = Machine.new({ ttl_s = 1e6 })
        backend = pool({ 1, 1 }, nil, machine)
    end)

    -- Each is younger than the last, and has tried once for seats; an endpoint has two.
    local function request(width, is_exempt)
        machine.now = machine.now + 0.01
        local attempts = Attempts.new(backend)
        attempts.seating = Seating.new(backend, width, 2, is_exempt)
        attempts:next(machine.now)
        return attempts
    end

    local function seats()
        local peers, endpoints = backend.peers, backend.endpoints
        return { peers:seats(endpoints[1].peer), peers:seats(endpoints[2].peer) }
    end

    it("are sought elsewhere if another worker took them first", function()
        local peers = backend.peers
        function peers.add_seats(_, peer, amount)
            peers.add_seats = nil
            peers:add_seats(peer, 1)
            return peers:add_seats(peer, amount)
        end
        assert.equal(2, peers:seats(request(2).endpoint.peer))
        assert.equal(3, seats()[1] + seats()[2])
    end)

    it("are exceeded only by an exempt request, and come back once", function()
        local all = { request(2), request(1), request(1), request(1) }
        assert.is_true(all[4].is_full)
        assert.same({ 2, 2 }, seats())
        all[5] = request(1, true)
        assert.equal(5, seats()[1] + seats()[2])
        for _, attempts in ipairs(all) do
            attempts:close()
            attempts:close()
        end
        assert.same({ 0, 0 }, seats())
    end)

    it("of one endpoint are kept for a wide request, however many narrow ones follow", function()
        local running = { request(1), request(1) }
        local wide = request(2)
        for _ = 1, 4 do
            if wide:next(machine.now) then
                return
            end
            running[#running + 1] = request(1)
            table.remove(running, 1):close()
        end
        error("the wide request never ran")
    end)

    it("beyond what an older request waits for are free to others", function()
        local first, second = request(2), request(2)
        local older = request(1)
        first:close()
        second:close()
        for _ = 1, 3 do
            assert.is_table(request(1).endpoint)
        end
        assert.is_true(request(1).is_full)
        assert.is_table(older:next(machine.now))
    end)

    it("are not kept for a request that has left, or whose worker is dead", function()
        for _, is_killed in ipairs({ false, true }) do
            local first, second, wide = request(1), request(1), request(2)
            if is_killed then
                machine.now = machine.now + 1
            else
                wide:close()
            end
            local third, fourth = request(1), request(1)
            assert.same({ 2, 2 }, seats())
            for _, attempts in ipairs({ first, second, third, fourth }) do
                attempts:close()
            end
        end
    end)
end)
