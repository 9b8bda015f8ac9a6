local Cache = require("fairkeel.filters.auth_cache")
local Dict = require("support.fake_dict")
local Exchange = require("support.exchange")

describe("the cache of verdicts", function()
    local now, dict

    local function new_cache(id)
        local key = { { var = "http_a" }, { var = "http_b" } }
        local spec = { id = id or "id", key = key, statuses = { 200, 401 }, duration = 60 }
        return Cache.new(spec, dict, tostring)
    end

    before_each(function()
        now = 0
        dict = Dict.new(function()
            return now
        end)
        dict.set = dict.safe_set
    end)

    it("gives back a verdict as it was, with its empty values", function()
        local cache = new_cache()
        for _, values in ipairs({ {}, { "" }, { "", "200 ann", "" } }) do
            cache:put("k", { status = 200, values = values }, {})
            assert.same({ status = 200, values = values }, cache:get("k"))
        end
    end)

    it("tells apart all that a verdict may depend on", function()
        local function key(given, target, id)
            given.request_headers = given.request_headers or { a = "xy" }
            return new_cache(id):key(Exchange.new(given), target or "/")
        end
        local seen = {}
        for _, each in ipairs({
            key({}),
            key({}, "/other"),
            key({}, "/", "changed"),
            key({ host = "other.test" }),
            key({ variables = { scheme = "https" } }),
            key({ route = { path = "/admin", type = "Prefix" } }),
            key({ request_headers = { a = "x", b = "y" } }),
            key({ request_headers = { b = "xy" } }),
        }) do
            assert.is_nil(seen[each])
            seen[each] = true
        end
        assert.is_true(seen[key({ path = "/below" })])
        assert.is_nil(key({ request_headers = {} }))
    end)

    it("keeps an answer no longer than the service allows", function()
        local cache = new_cache()
        for name, case in pairs({
            plain = { {}, 60 },
            longer = { { ["cache-control"] = { "max-age=600" } }, 60 },
            shorter = { { ["cache-control"] = { "public", "Max-Age=5" } }, 5 },
            compressed = { { vary = { "Accept-Encoding" } }, 60 },
            never = { { ["cache-control"] = { "max-age=0" } }, 0 },
            private = { { ["cache-control"] = { "private, max-age=5" } }, 0 },
            varying = { { vary = { "Cookie" } }, 0 },
            cookie = { { ["set-cookie"] = { "a=b" } }, 0 },
        }) do
            now = 0
            cache:put(name, { status = 200, values = {} }, case[1])
            while now < 100 and cache:get(name) do
                now = now + 1
            end
            assert.equal(case[2], now, name)
        end
    end)
end)
