local Pools = require("fairkeel.balancer.pools")

local function spec(protocol, ...)
    local endpoints = {}
    for i, host in ipairs({ ... }) do
        endpoints[i] = { host = host, port = 443, dns = host:find("%a") and true }
    end
    return { protocol = protocol, endpoints = endpoints }
end

describe("upstream blocks", function()
    it("are shared only by backends of one protocol and server name", function()
        local pools, urls = Pools.new(9), {}
        for i, each in ipairs({
            spec("https", "a.test"),
            spec("https", "b.test"),
            spec("https", "10.0.0.1"),
            spec("grpcs", "a.test"),
            spec("grpc", "a.test"),
            spec("https", "a.test.", "a.test"),
            spec("https", "10.0.0.2", "10.0.0.3"),
            spec("grpc", "b.test", "10.0.0.1"),
        }) do
            urls[i] = pools:url_for(each)
        end
        assert.same({
            "https://fairkeel_1",
            "https://fairkeel_2",
            "https://fairkeel_3",
            "grpcs://fairkeel_4",
            "grpc://fairkeel_5",
            "https://fairkeel_1",
            "https://fairkeel_3",
            "grpc://fairkeel_5",
        }, urls)
    end)

    it("keep verified connections apart, and follow a given server name", function()
        local pools, urls = Pools.new(9), {}
        for i, fields in ipairs({
            { server_name = "a.test" },
            { server_name = "a.test", verify = true },
            { server_name = "b.test", verify = true },
            { server_name = "a.test", verify = true },
        }) do
            local each = spec("https", "a.test", "10.0.0.1")
            each.server_name, each.verify = fields.server_name, fields.verify
            urls[i] = pools:url_for(each):sub(-1)
        end
        assert.same({ "1", "2", "3", "2" }, urls)
    end)

    it("are not spent on plain HTTP, or on endpoints whose names differ", function()
        local pools = Pools.new(1)
        assert.is_nil(pools:url_for(spec(nil, "a.test")))
        assert.equal("https://fairkeel_unpooled", pools:url_for(spec("https", "a.test", "b.test")))
        assert.equal(
            "grpcs://fairkeel_unpooled",
            pools:url_for(spec("grpcs", "10.0.0.1", "a.test"))
        )
        assert.equal("https://fairkeel_1", pools:url_for(spec("https", "a.test")))
    end)

    it("stay with their first users when they run out", function()
        local pools = Pools.new(1)
        pools:url_for(spec("https", "a.test"))
        assert.equal("https://fairkeel_unpooled", pools:url_for(spec("https", "b.test")))
        assert.equal("https://fairkeel_1", pools:url_for(spec("https", "a.test")))
    end)
end)
