local parse = require("fairkeel.sync.redis_url").parse

local function target(host, port, fields)
    fields = fields or {}
    fields.places = fields.places or { { host = host, port = port } }
    fields.login, fields.database = fields.login or {}, fields.database or 0
    return fields
end

describe("a Redis URL", function()
    for url, expected in pairs({
        ["redis://Cache"] = target("cache", 6379),
        ["redis://[::1]:7000/2"] = target("[::1]", 7000, { database = 2 }),
        ["redis://:a%40b@h/"] = target("h", 6379, { login = { password = "a@b" } }),
        ["redis://u:p:q@h"] = target("h", 6379, { login = { user = "u", password = "p:q" } }),
        ["unix:///run/a@b.sock?db=1"] = target("unix:/run/a@b.sock", nil, { database = 1 }),
        ["unix:redis.sock"] = target("unix:redis.sock"),
        [" REDISS://h\r\n"] = target("h", 6379, { tls = true }),
        ["rediss+sentinel://:a,b@one,[::1]:7000/Shop/2?sentinel_password=c%26+&sentinel_user=u"] = {
            places = { { host = "one", port = 26379 }, { host = "[::1]", port = 7000 } },
            master = "Shop",
            database = 2,
            tls = true,
            login = { password = "a,b" },
            sentinel_login = { user = "u", password = "c&+" },
        },
        ["redis+sentinel://one,two"] = false,
        ["redis+sentinel://one,/shop"] = false,
        ["redis+sentinel://one/shop?password=a"] = false,
        ["redis+sentinel://one/shop&sentinel_password=a"] = false,
        ["redis://one,two"] = false,
        ["redis://h?ssl=1"] = false,
        ["redis://"] = false,
        ["h:6379"] = false,
    }) do
        it(url, function()
            assert.same(expected, parse(url) or false)
        end)
    end
end)
