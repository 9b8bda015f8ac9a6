local Router = require("fairkeel.routing.router")
local explain = require("fairkeel.telemetry.explain")
local policies = require("support.policies")
local pool = require("support.pool")

describe("explaining a request", function()
    local catalog

    local function ask(target, headers, joins_lines)
        return explain(catalog, {
            method = "POST",
            host = "shop.test",
            target = target,
            address = "10.0.0.9",
            address_hex = "0a000009",
            user = "alice",
            headers = headers or {},
        }, { tools = policies.tools, joins_lines = joins_lines })
    end

    local function set_schema(schema)
        schema.name, schema.level = "special", "batch"
        catalog.rules = policies.rules({
            seats = 10,
            show_keys = true,
            levels = { batch = {} },
            schemas = { schema },
        })
    end

    before_each(function()
        catalog = {
            head = { version = 7 },
            router = Router.new({
                { host = "", path = "/api", type = "Prefix", backend = "api" },
                { host = "", path = "/empty", type = "Prefix", backend = "empty" },
            }),
            backends = { api = pool({ 1 }), empty = (pool({})) },
        }
        set_schema({})
    end)

    it("names its route, backend, schema, level and flow", function()
        local source = { address = "0a000000", bits = 8 }
        set_schema({
            width = 2,
            match = { { methods = { "POST" }, prefixes = { "/api/export" }, ranges = { source } } },
            fair_by = { { source = "ip" }, { source = "user" }, { source = "query", name = "t" } },
        })
        assert.same({
            version = 7,
            path = "/api/export",
            route = { host = "", path = "/api", type = "Prefix", backend = "api" },
            backend = "api",
            algorithm = "least_connections",
            policy = "shop",
            dry_run = false,
            schema = "special",
            level = "batch",
            exempt = false,
            width = 2,
            flow = "10.0.0.9 alice a?b",
        }, ask("/api/x/../%65xport?t=a?b"))
    end)

    it("reads a repeated header as this nginx would", function()
        set_schema({
            match = { { headers = { { name = "x-groups", contains = { "ops" } } } } },
            fair_by = {
                { source = "header", name = "x-groups", pattern = "(%a+)$" },
                { source = "cookie", name = "id" },
            },
        })
        local headers = { ["x-groups"] = { "dev", "ops" }, cookie = { "a=1", "id=2" } }
        assert.equal("dev 2", ask("/api", headers, false).flow)
        assert.equal("ops 2", ask("/api", headers, true).flow)
    end)

    it("gives the status with which the proxy itself would answer", function()
        assert.equal(400, ask("/api/%2e%2e/x").status)
        assert.equal(404, ask("/other").status)
        assert.same({ 503 }, { ask("/empty").status, ask("/empty").policy })
        catalog.router, catalog.head = nil, nil
        assert.equal(503, ask("/api").status)
    end)
end)
