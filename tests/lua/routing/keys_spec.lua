local keys = require("fairkeel.routing.keys")

local function read(source, name, variables)
    return keys.read(keys.compile({ source = source, name = name }), variables, "/the/path")
end

describe("a key", function()
    it("reads the piece of the request that it names", function()
        local variables =
            { remote_addr = "::1", host = "a.test", remote_user = "u", http_x_a_b = "v" }
        local pieces = { ip = "::1", host = "a.test", user = "u", path = "/the/path" }
        for source, value in pairs(pieces) do
            assert.equal(value, read(source, nil, variables))
        end
        assert.equal("v", read("header", "x-a-b", variables))
    end)

    it("takes the first cookie of exactly its name, as it was sent", function()
        local variables = { http_cookie = "xid=1;idx=2; a=id=3;  id=a%20b+c=; id=5" }
        assert.equal("a%20b+c=", read("cookie", "id", variables))
        assert.is_nil(read("cookie", "ID", variables))
    end)

    it("decodes a query parameter, so that spelling makes no new key", function()
        for _, args in ipairs({ "t=a+b", "xt=1&t=a%20b&t=2", "&&t=%61+%62&" }) do
            assert.equal("a b", read("query", "t", { args = args }))
        end
        assert.equal("+%zz", read("query", "t", { args = "t=%2B%zz" }))
    end)

    it("is missing if it is empty", function()
        assert.is_nil(read("header", "x", { http_x = "" }))
        assert.is_nil(read("cookie", "id", {}))
        for _, args in ipairs({ "", "t", "t=", "t=&u=1" }) do
            assert.is_nil(read("query", "t", { args = args }))
        end
    end)

    it("joins text and variables, and is missing if all of those are", function()
        local parts = '[{"var":"host"},"|",{"arg":"a"},{"cookie":"c"},{"var":"http_x"}]'
        local variables = { host = "h", args = "a=%31", http_cookie = "c=2", http_x = "3" }
        assert.equal("h|123", read("value", parts, variables))
        assert.equal("|3", read("value", parts, { http_x = "3" }))
        assert.is_nil(read("value", parts, { http_x = "" }))
    end)

    it("reads the path as routed on, and the scheme as the client used it", function()
        local parts = '[{"var":"scheme"},{"var":"uri"}]'
        assert.equal("http/the/path", read("value", parts, { scheme = "http", uri = "/x" }))
        local variables = { scheme = "http", fairkeel_scheme = "https" }
        assert.equal("https/the/path", read("value", parts, variables))
    end)

    it("of an unknown kind asks for an upgrade", function()
        assert.error_matches(function()
            keys.compile({ source = "moon" })
        end, "upgrade")
    end)
end)
