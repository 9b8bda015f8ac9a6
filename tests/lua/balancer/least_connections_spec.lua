local Attempts = require("fairkeel.balancer.attempts")
local pool = require("support.pool")

describe("least_connections", function()
    it("always picks a least (count + 1) / weight, up to 64 endpoints", function()
        math.randomseed(1)
        for _ = 1, 20 do
            local weights, open = { 1 }, {}
            for i = 2, math.random(2, 64) do
                weights[i] = math.random(0, 4)
            end
            local backend, loads = pool(weights)
            for _ = 1, 300 do
                local before, least = loads(), math.huge
                for i, weight in ipairs(weights) do
                    least = math.min(least, (before[i] + 1) / weight)
                end
                open[#open + 1] = Attempts.new(backend)
                local port = open[#open]:next(0).port
                assert.equal(least, (before[port] + 1) / weights[port])
                if math.random() < 0.4 then
                    table.remove(open, math.random(#open)):close()
                end
            end
        end
    end)

    it("reads at most 16 counts of a large pool, and still levels it", function()
        math.randomseed(1)
        local weights = {}
        for i = 1, 1000 do
            weights[i] = 1
        end
        local backend, loads = pool(weights)
        local reads, load = 0, backend.peers.load
        backend.peers.load = function(...)
            reads = reads + 1
            return load(...)
        end
        for _ = 1, 10000 do
            Attempts.new(backend):next(0)
        end
        assert.is_true(reads <= 16 * 10000)
        assert.is_true(math.max(unpack(loads())) <= 11 and math.min(unpack(loads())) >= 8)
    end)
end)
