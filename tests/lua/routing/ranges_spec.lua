local ranges = require("fairkeel.routing.ranges")

local function contains(specs, hex)
    return ranges.contain(ranges.compile(specs), ranges.bytes_of(hex))
end

local function hex_of(bits)
    return (
        bits:gsub("....", function(nibble)
            return ("%x"):format(tonumber(nibble, 2))
        end)
    )
end

describe("address ranges", function()
    it("heed every bit of a prefix of any length, and none after it", function()
        math.randomseed(1)
        for _, size in ipairs({ 32, 128 }) do
            local address = ("x"):rep(size):gsub("x", function()
                return math.random(0, 1)
            end)
            for bits = 0, size do
                local network = hex_of(address:sub(1, bits) .. ("0"):rep(size - bits))
                for flipped = math.max(1, bits - 8), math.min(size, bits + 8) do
                    local bit = 1 - address:sub(flipped, flipped)
                    local other = address:sub(1, flipped - 1) .. bit .. address:sub(flipped + 1)
                    local is_inside =
                        contains({ { address = network, bits = bits } }, hex_of(other))
                    assert(is_inside == (flipped > bits), other .. "/" .. bits)
                end
            end
        end
    end)

    it("match by any of them", function()
        local specs = {
            { address = "0a000000", bits = 8 },
            { address = "0c000000", bits = 8 },
            { address = "c0a80100", bits = 25 },
        }
        for hex, is_inside in pairs({
            ["0a010203"] = true,
            ["0b000000"] = false,
            ["0cffffff"] = true,
            c0a8017f = true,
        }) do
            assert.equal(is_inside, contains(specs, hex))
        end
    end)

    it("keep the families apart, but know an IPv4 client of an IPv6 socket", function()
        assert.is_false(contains({ { address = "00000000", bits = 0 } }, ("20"):rep(16)))
        assert.is_false(contains({ { address = ("00"):rep(16), bits = 0 } }, "0a000001"))
        assert.is_true(
            contains({ { address = "0a000000", bits = 8 } }, ("00"):rep(10) .. "ffff0a000001")
        )
    end)

    it("hold no client without an IP address", function()
        local everyone = ranges.compile({ { address = "00000000", bits = 0 } })
        assert.same(
            { false, false },
            { ranges.contain(everyone, "unix:"), ranges.contain(everyone) }
        )
    end)
end)
