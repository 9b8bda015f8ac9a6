local Router = require("fairkeel.routing.router")

local function route(kind, path, host)
    return { host = host or "", path = path, type = kind, backend = kind .. " " .. path }
end

describe("the router", function()
    -- The examples in the Kubernetes documentation of Ingress path types.
    for _, case in ipairs({
        { { "Prefix /" }, "/anything", "Prefix /" },
        { { "Exact /foo" }, "/foo", "Exact /foo" },
        { { "Exact /foo" }, "/bar" },
        { { "Exact /foo" }, "/foo/" },
        { { "Exact /foo/" }, "/foo" },
        { { "Prefix /foo" }, "/foo/", "Prefix /foo" },
        { { "Prefix /foo/" }, "/foo", "Prefix /foo/" },
        { { "Prefix /aaa/bb" }, "/aaa/bbb" },
        { { "Prefix /aaa/bbb" }, "/aaa/bbb/ccc", "Prefix /aaa/bbb" },
        { { "Prefix /aaa/bbb" }, "/aaa/bbbxyz" },
        { { "Prefix /", "Prefix /aaa" }, "/aaa/ccc", "Prefix /aaa" },
        { { "Prefix /", "Prefix /aaa", "Prefix /aaa/bbb" }, "/aaa/bbb", "Prefix /aaa/bbb" },
        { { "Prefix /", "Prefix /aaa", "Prefix /aaa/bbb" }, "/ccc", "Prefix /" },
        { { "Prefix /foo", "Exact /foo" }, "/foo", "Exact /foo" },
    }) do
        it(("sends %s among %s"):format(case[2], table.concat(case[1], ", ")), function()
            local routes = {}
            for i, rule in ipairs(case[1]) do
                routes[i] = route(rule:match("(%a+) (.*)"))
            end
            local found = Router.new(routes):match("host", case[2])
            assert.equal(case[3], found and found.backend)
        end)
    end

    it("prefers a named host, then a wildcard of one label, then any host", function()
        local router = Router.new({
            route("Prefix", "/named", "a.foo.com"),
            route("Prefix", "/", "*.foo.com"),
            route("Prefix", "/named/deeper"),
        })
        local function host_of(host, path)
            local found = router:match(host, path)
            return found and found.host
        end
        assert.equal("a.foo.com", host_of("a.foo.com", "/named/deeper"))
        assert.equal("*.foo.com", host_of("a.foo.com", "/"))
        assert.equal("", host_of("b.a.foo.com", "/named/deeper"))
        assert.is_nil(host_of("foo.com", "/"))
        assert.is_nil(host_of(".foo.com", "/"))
    end)
end)
