local Exchange = require("support.exchange")
local value = require("fairkeel.filters.value")

local function rendered(spec, given, groups)
    return value.render(value.compile(spec), Exchange.new(given), groups)
end

describe("a value", function()
    it("joins text, variables and groups, with nothing for what is missing", function()
        local spec = { "a", { var = "host" }, { var = "http_x" }, { group = 2 }, { group = 1 } }
        assert.equal("ashop.test2", rendered(spec, {}, { [2] = "2" }))
        assert.equal("", rendered({}))
    end)

    it("reads a whole name among parameters and cookies, and expands nothing in it", function()
        local variables = { args = "xid=0&id=$host&id=2", http_cookie = "sid=0; id=%41" }
        local spec = { { arg = "id" }, " ", { cookie = "id" }, { arg = "none" } }
        assert.equal("$host %41", rendered(spec, { variables = variables }))
    end)

    it("escapes what decoding has put into the path", function()
        assert.equal("/a%0D%0A%20%3F%23%25", rendered({ { var = "uri" } }, { path = "/a\r\n ?#%" }))
    end)

    it("escapes the target for use in a query", function()
        local given = { variables = { request_uri = "/a%20?b=c&d" } }
        assert.equal("%2Fa%2520%3Fb%3Dc%26d", rendered({ { var = "escaped_request_uri" } }, given))
    end)

    it("finds the port in the client's Host", function()
        local spec = { { var = "is_request_port" }, { var = "request_port" } }
        for host, port in pairs({ ["a:81"] = ":81", a = "", ["[::1]"] = "", ["a:1@b"] = "" }) do
            assert.equal(port, rendered(spec, { variables = { fairkeel_host = host } }))
        end
    end)

    it("escapes only what comes from the request", function()
        local compiled = value.compile({ "a", { var = "scheme" } }, function(text)
            return text:upper()
        end)
        assert.equal("aHTTP", value.render(compiled, Exchange.new()))
    end)

    it("refuses a part from a newer control plane", function()
        assert.error_matches(function()
            value.compile({ { future = "x" } })
        end, "upgrade this proxy")
    end)
end)
