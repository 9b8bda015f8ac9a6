local canonical = require("fairkeel.sync.address").canonical

describe("an address", function()
    for text, expected in pairs({
        ["10.0.0.1"] = "10.0.0.1",
        ["0:0:0:0:0:0:0:1"] = "[::1]",
        ["[2001:DB8::0001]"] = "[2001:db8::1]",
        ["1:0:0:2:0:0:3:4"] = "[1::2:0:0:3:4]",
        ["1:0:0:2:0:0:0:4"] = "[1:0:0:2::4]",
        ["1:0:2:3:4:5:6:7"] = "[1:0:2:3:4:5:6:7]",
        ["fe80::"] = "[fe80::]",
        ["0:0:0:0:0:ffff:7f00:1"] = "127.0.0.1",
        ["::ffff:10.0.0.1"] = "10.0.0.1",
        ["[64:ff9b::192.0.2.33]"] = "[64:ff9b::c000:221]",
        ["::ffff:10.0.0.256"] = false,
        ["10.0.0.1256"] = false,
        ["1::2::3"] = false,
        ["::12345"] = false,
        ["cafe"] = false,
        ["db.internal"] = false,
    }) do
        it(text .. " is " .. tostring(expected), function()
            assert.equal(expected, canonical(text) or false)
        end)
    end
end)
