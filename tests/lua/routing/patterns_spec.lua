local Router = require("fairkeel.routing.router")
local literal = require("fairkeel.routing.literal")

describe("a pattern's literal prefix", function()
    for pattern, prefix in pairs({
        ["/api/(v1|v2)"] = "/api/",
        ["(?i)^/Api\\.v1\\d"] = "/Api.v1",
        ["/items?"] = "/item",
        ["/a\\.*"] = "/a",
        ["/ab{0,2}"] = "/a",
        ["/ab+"] = "/ab",
        ["/ab\\E*"] = "/a",
        ["/a|/b"] = "",
        ["/a(b)|/c"] = "",
        ["/a\\(|/b"] = "",
        ["/a[(]|/b"] = "",
        ["/a[](]|/b"] = "",
        ["/a[^](]|/b"] = "",
        ["/a[[:alpha:](]|/b"] = "",
        ["/a\\Q(\\E|/b"] = "",
        ["/a[|]\\|"] = "/a",
        ["/a/(unclosed"] = "/a/",
    }) do
        it("of " .. pattern, function()
            assert.equal(prefix, literal.prefix_of(pattern))
        end)
    end
end)

describe("Regex routes", function()
    local runs

    -- Lua's patterns agree with PCRE on letters, slashes, "." and "*".
    local regex = { check = function() end }
    function regex.locate(path, pattern)
        runs = runs + 1
        local text, is_caseless = literal.without_flag(pattern)
        return (is_caseless and path:lower() or path):find("^" .. text)
    end

    local function word(pieces, most)
        local text = "/"
        for _ = 1, math.random(most) do
            text = text .. pieces[math.random(#pieces)]
        end
        return text
    end

    local function beats(a, b)
        local a_text, b_text = literal.without_flag(a.path), literal.without_flag(b.path)
        if #a_text ~= #b_text then
            return #a_text > #b_text
        elseif a.type ~= b.type then
            return a.type == "Prefix"
        end
        return a_text > b_text or a_text == b_text and a.path > b.path
    end

    local function by_trying_all(routes, path)
        local best
        for _, route in ipairs(routes) do
            local matches = route.type == "Regex" and regex.locate(path, route.path)
                or route.type == "Prefix" and (path .. "/"):find("^" .. route.path .. "/")
            best = matches and (not best or beats(route, best)) and route or best
        end
        return best
    end

    before_each(function()
        runs = 0
    end)

    it("give what trying every route in order would", function()
        math.randomseed(1)
        local by_pattern = 0
        for _ = 1, 300 do
            local routes = {}
            for i = 1, 12 do
                local flag = i % 3 == 0 and "(?i)" or ""
                local pattern = flag .. word({ "a", "b", "/", ".", "a*" }, 4)
                routes[i] = i <= 3 and { host = "", type = "Prefix", path = word({ "a", "b" }, 2) }
                    or { host = "", type = "Regex", path = pattern }
            end
            local router = Router.new(routes, regex)
            for _ = 1, 20 do
                local path = word({ "a", "b", "A", "/" }, 5)
                local expected = by_trying_all(routes, path)
                assert.same(expected, router:match("host", path))
                by_pattern = by_pattern + (expected and expected.type == "Regex" and 1 or 0)
            end
        end
        assert.is_true(by_pattern > 1000)
    end)

    it("run only the patterns that a path's start leaves possible", function()
        local routes = { { host = "plain", type = "Prefix", path = "/" } }
        for i = 1, 1000 do
            table.insert(routes, { host = "", type = "Regex", path = "(?i)/app" .. i .. "/.*" })
        end
        local router = Router.new(routes, regex)
        assert.equal("(?i)/app77/.*", router:match("host", "/APP77/x").path)
        assert.is_nil(router:match("host", "/other"))
        assert.equal("/", router:match("plain", "/app77/x").path)
        assert.equal(1, runs)
    end)
end)
