local policies = require("support.policies")
local rules = require("fairkeel.flow.rules")

local function request(given)
    local variables = { request_method = given.method or "GET", args = given.args }
    variables.binary_remote_addr, variables.remote_user = given.address, given.user
    for name, lines in pairs(given.headers or {}) do
        variables["http_" .. name:gsub("-", "_")] = lines[1]
    end
    return {
        variables = variables,
        host = given.host or "shop.test",
        path = given.path or "/",
        header_lines = function(name)
            return table.concat(given.headers[name], ",")
        end,
    }
end

local function classify(policy, given)
    return rules.classify(policies.rules(policy).policies.shop, request(given), policies.tools)
end

describe("a schema's entry", function()
    -- One letter for each request: y if it matches.
    local function verdicts(entry, ...)
        local letters = ""
        for _, given in ipairs({ ... }) do
            local schema = classify({ schemas = { { match = { entry } } } }, given)
            letters = letters .. (schema.name == "s1" and "y" or "n")
        end
        return letters
    end

    local function each(field, ...)
        local requests = {}
        for i, value in ipairs({ ... }) do
            requests[i] = { [field] = value }
        end
        return unpack(requests)
    end

    local function header_verdicts(test, ...)
        local sent = {}
        for i, lines in ipairs({ ... }) do
            sent[i] = { ["x-plan"] = lines }
        end
        test.name = "x-plan"
        return verdicts({ headers = { test } }, each("headers", unpack(sent)))
    end

    it("matches any of its methods", function()
        assert.equal(
            "yyn",
            verdicts({ methods = { "POST", "PUT" } }, each("method", "PUT", "POST", "GET"))
        )
    end)

    it("matches hosts, with one label for a wildcard", function()
        local entry = { hosts = { "a.test", "*.b.test" } }
        assert.equal("yny", verdicts(entry, each("host", "a.test", "x.a.test", "x.b.test")))
        assert.equal("nnnn", verdicts(entry, each("host", "b.test", ".b.test", "x.y.b.test", "")))
    end)

    it("matches prefixes by segment", function()
        local paths = { "/api", "/api/", "/api/x", "/apis", "/ap", "/" }
        assert.equal(
            "yyynnn",
            verdicts({ prefixes = { "/x", "/api" } }, each("path", unpack(paths)))
        )
        assert.equal("yyyyyy", verdicts({ prefixes = { "" } }, each("path", unpack(paths))))
    end)

    it("matches paths by expression", function()
        assert.equal("yn", verdicts({ path_regex = "csv$" }, each("path", "/a.csv", "/csv/a")))
    end)

    it("matches source ranges", function()
        local entry = { ranges = { { address = "0a000000", bits = 8 } } }
        assert.equal("yn", verdicts(entry, each("address", "\10\1\2\3", "\11\1\2\3")))
    end)

    it("compares a header's whole value, byte for byte", function()
        local test = { equals = { "free", "trial" } }
        assert.equal("ynnn", header_verdicts(test, { "trial" }, { "Free" }, { "free, x" }, {}))
    end)

    it("finds a member on any line of a header", function()
        local test = { contains = { "ops" } }
        assert.equal("yyy", header_verdicts(test, { "a,\tops ,b" }, { "a", "ops" }, { ", ,ops" }))
        assert.equal("nnnn", header_verdicts(test, { "devops" }, { "ops x" }, { " , " }, {}))
    end)

    it("tests a header by expression, which a missing one never meets", function()
        assert.equal("yn", header_verdicts({ regex = "^curl/" }, { "curl/8" }, { "x curl/8" }))
        assert.equal("yn", header_verdicts({ regex = ".*" }, { "" }, {}))
    end)

    it("tests whether a header is sent", function()
        assert.equal("yyn", header_verdicts({ present = true }, { "x" }, { "" }, {}))
        assert.equal("nny", header_verdicts({ present = false }, { "x" }, { "" }, {}))
    end)

    it("needs all of its fields, and nothing that its negation matches", function()
        local health = { prefixes = { "/a/health" }, ["not"] = { hosts = { "inner.test" } } }
        local entry = { methods = { "GET" }, prefixes = { "/a" }, ["not"] = health }
        assert.equal("ynn", verdicts(entry, each("path", "/a", "/b", "/a/health")))
        assert.equal(
            "ny",
            verdicts(
                entry,
                { path = "/a", method = "PUT" },
                { path = "/a/health", host = "inner.test" }
            )
        )
    end)

    it("matches everything if it is empty, and nothing if one of its lists is", function()
        assert.equal("y", verdicts({}, {}))
        for _, field in ipairs({ "methods", "hosts", "prefixes", "ranges" }) do
            assert.equal("n", verdicts({ [field] = {} }, { address = "\10\0\0\1" }))
        end
    end)
end)

describe("a policy's schemas", function()
    it("are tried in order, each by any of its entries, and end in catch-all", function()
        local policy = {
            schemas = {
                { match = {} },
                { match = { { methods = { "PUT" } }, { prefixes = { "/a" } } } },
                { match = { { prefixes = { "/a", "/b" } } } },
            },
        }
        for path, name in pairs({ ["/a"] = "s2", ["/b"] = "s3", ["/c"] = "catch-all" }) do
            assert.equal(name, classify(policy, { path = path }).name)
        end
    end)

    it("are left out one by one if they do not compile, and reported", function()
        for _, broken in ipairs({
            { match = { { path_regex = "[" } } },
            { match = { { ["not"] = { headers = { { name = "x", regex = "[" } } } } } },
            { fair_by = { { source = "path", pattern = "[" } } },
            { fair_by = { { source = "moon" } } },
        }) do
            local policy = { schemas = { broken, {} } }
            assert.matches(
                "^schema s1 of policy shop is left out: ",
                policies.rules(policy).problem
            )
            assert.equal("s2", classify(policy, {}).name)
        end
    end)

    it("have their width capped by the level, the flow and the endpoint", function()
        local function width(policy, level)
            policy.levels, policy.schemas = { a = level, b = {} }, { { level = "a", width = 50 } }
            return classify(policy, {}).width
        end
        assert.equal(50, width({ seats = 200 }, {}))
        assert.equal(6, width({ seats = 12 }, {}))
        assert.equal(1, width({ seats = 12 }, { shares = 0 }))
        assert.equal(12, width({ seats = 12 }, { exempt = true }))
        assert.equal(3, width({ seats = 12 }, { flow_seats = 3 }))
        assert.equal(4, width({ seats_per_endpoint = 4 }, {}))
    end)
end)

describe("a policy's backends", function()
    it(
        "have limits of their own for a budget, and for seats that their endpoints provide",
        function()
            local function rooms(policy, backends)
                return policies.rules(policy, backends).policies.shop.rooms
            end
            local seats = { seats = true, requests = false }
            assert.same({}, rooms({ seats_per_endpoint = 2 }, { a = {} }))
            assert.same(
                { a = seats, b = seats },
                rooms({ seats_per_endpoint = 2 }, { a = {}, b = {} })
            )
            assert.same(
                { a = { seats = false, requests = true } },
                rooms({ seats = 2 }, { a = { uses = true }, b = {} })
            )
        end
    )
end)

describe("a request's flow", function()
    local PATH, USER = { source = "path" }, { source = "header", name = "x-user" }

    local function flow(fair_by, given, show_keys)
        local policy = { schemas = { { fair_by = fair_by } }, show_keys = show_keys }
        return (select(2, classify(policy, given)))
    end

    local function as_user(name, key, show_keys)
        return flow({ key or USER }, { headers = { ["x-user"] = { name } } }, show_keys)
    end

    it("is its keys in order, with a dash for a missing one", function()
        assert.equal(
            "shop.test - /a",
            flow(
                { { source = "query", name = "q" }, USER, PATH },
                { path = "/a", args = "q=shop.test" },
                true
            )
        )
        assert.same({ "-", "-" }, { flow({}, {}), as_user("") })
    end)

    it("is as deep as the deepest of its level", function()
        local deep = { match = {}, fair_by = { PATH, PATH, PATH } }
        assert.equal(
            "/ - -",
            select(2, classify({ schemas = { deep, { fair_by = { PATH } } } }, {}))
        )
    end)

    it("hides keys from headers, cookies and queries, unless told to show them", function()
        local given = { args = "k=alice", headers = { cookie = { "k=alice" }, k = { "alice" } } }
        for _, source in ipairs({ "header", "cookie", "query" }) do
            local fair_by = { { source = source, name = "k" } }
            assert.matches("^#" .. ("%x"):rep(12) .. "$", flow(fair_by, given))
            assert.equal("alice", flow(fair_by, given, true))
        end
        assert.not_equal(as_user("alice"), as_user("bob"))
    end)

    it("hides the user of basic authentication, where some APIs take their secret", function()
        local fair_by, given = { { source = "user" } }, { user = "sk_live_1" }
        assert.matches("^#" .. ("%x"):rep(12) .. "$", flow(fair_by, given))
        assert.equal("sk_live_1", flow(fair_by, given, true))
    end)

    it("is cut down to an expression's first group", function()
        local key = { source = "header", name = "x-user", pattern = "^Bearer (%w*)" }
        assert.equal("abc", as_user("Bearer abc.def", key, true))
        assert.same({ "-", "-" }, { as_user("Basic abc", key), as_user("Bearer .", key) })
    end)

    it("keeps odd keys short, printable and apart", function()
        local long, seen = ("x"):rep(100), { ["-"] = true }
        local lookalike = as_user("a b", USER, true)
        local names = { "-", "a b", "a?b", "a\nb", "a\255b", long, long .. "y", lookalike }
        for _, name in ipairs(names) do
            local shown = as_user(name, USER, true)
            assert.matches("^[!-~]+$", shown)
            assert.is_true(#shown <= 77 and not seen[shown])
            seen[shown] = true
        end
    end)
end)
