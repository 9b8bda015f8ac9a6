local parse = require("fairkeel.sync.redis_url").parse

describe("a Redis URL", function()
    for url, expected in pairs({
        ["redis://Cache"] = { host = "cache", port = 6379, database = 0 },
        ["redis://[::1]:7000/2"] = { host = "[::1]", port = 7000, database = 2 },
        ["redis://:a%40b@h/"] = { host = "h", port = 6379, database = 0, password = "a@b" },
        ["redis://u:p:q@h"] = {
            host = "h",
            port = 6379,
            database = 0,
            user = "u",
            password = "p:q",
        },
        ["unix:///run/a@b.sock?db=1"] = { host = "unix:/run/a@b.sock", database = 1 },
        ["unix:redis.sock"] = { host = "unix:redis.sock", database = 0 },
        ["rediss://h"] = false,
        ["redis://h?ssl=1"] = false,
        ["redis://"] = false,
        ["h:6379"] = false,
    }) do
        it(url, function()
            assert.same(expected, parse(url) or false)
        end)
    end
end)
