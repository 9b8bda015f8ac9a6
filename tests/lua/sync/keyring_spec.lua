local Catalog = require("fairkeel.sync.catalog")
local Dict = require("support.fake_dict")
local Keyring = require("fairkeel.sync.keyring")
local Machine = require("support.machine")
local Shelf = require("fairkeel.sync.shelf")
local json = require("cjson")
local snapshot = require("fairkeel.sync.snapshot")

describe("a worker's certificates", function()
    local shelf, catalog, keyring, parsed

    -- Each certificate's text is its own checksum.
    local function shelve(tls, certificates)
        local text = json.encode(tls)
        local parts = { tls = { text = text, sum = "of " .. text } }
        for id, certificate in pairs(certificates) do
            parts["cert/" .. id] = { text = certificate, sum = certificate }
        end
        assert(shelf:write({ version = 1 }, parts, {}))
    end

    local function served(name)
        return (select(2, keyring:find(name)))
    end

    before_each(function()
        local machine, kept = Machine.new(), {}
        shelf, parsed = Shelf.new(Dict.new(machine.clock)), {}
        catalog = Catalog.new(shelf, machine:backend_deps(), {})
        local cache = {
            get = function(_, key)
                return kept[key]
            end,
            set = function(_, key, value)
                kept[key] = value
            end,
        }
        keyring = Keyring.new(catalog, cache, function(text)
            table.insert(parsed, text)
            if text == "broken" then
                return nil, "unreadable"
            end
            return text
        end)
        local hosts = { ["a.test"] = "a", ["*.test"] = "wild", ["bad.test"] = "bad" }
        shelve({ hosts = hosts }, { a = "A", wild = "W", bad = "broken" })
        catalog:follow()
    end)

    it("are parsed only when asked for, and then once", function()
        assert.same({ "A", "A", "W" }, { served("a.test"), served("A.TEST."), served("b.test") })
        assert.same({ "A", "W" }, parsed)
    end)

    it("match a wildcard to exactly one label", function()
        for _, name in ipairs({ "test", ".test", "a.b.test", "", "." }) do
            assert.is_nil(keyring:find(name))
        end
        assert.is_nil(keyring:find(nil))
    end)

    it("are found when the shelf has moved on before the worker has", function()
        shelve({ hosts = { ["a.test"] = "other" } }, { other = "renewed" })
        assert.equal("renewed", served("a.test"))
    end)

    it("give way to a renewal under the same id", function()
        served("a.test")
        shelve({ hosts = {}, default = "a" }, { a = "renewed" })
        catalog:follow()
        assert.same({ "renewed", "renewed" }, { served("a.test"), served(nil) })
    end)

    it("report one that cannot be parsed, and offer no other in its place", function()
        assert.same({ "bad", nil, "unreadable" }, { keyring:find("bad.test") })
    end)

    it("must all be in a snapshot that names them", function()
        local function checksum()
            return "sum"
        end
        local parts = { routes = '{"routes":[]}', tls = '{"hosts":{"a.test":"a"}}' }
        local _, err = snapshot.check({ head = { digest = "sum" }, parts = parts }, nil, checksum)
        assert.equal('part "cert/a" is missing', err)
    end)
end)
