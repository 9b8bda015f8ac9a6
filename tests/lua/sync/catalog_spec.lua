local Catalog = require("fairkeel.sync.catalog")
local Dict = require("support.fake_dict")
local Keeper = require("fairkeel.sync.keeper")
local Machine = require("support.machine")
local Shelf = require("fairkeel.sync.shelf")
local json = require("cjson")

-- Any function that tells texts apart will do for a checksum.
local sums, count = {}, 0
local function checksum(text)
    count = count + 1
    sums[text] = sums[text] or ("%032d"):format(count)
    return sums[text]
end

local function backend_part(host, overrides)
    local spec = {
        algorithm = "least_connections",
        retry = { attempts = 3 },
        timeouts = { connect = 1, send = 1, read = 1 },
        endpoints = { { host = host, port = 80, weight = 1, dns = host:find("%a") and true } },
    }
    for name, value in pairs(overrides or {}) do
        spec[name] = value
    end
    return json.encode(spec)
end

local function sealed(version, backends, hosts)
    local route = { host = "", path = "/", type = "Prefix", backend = "a" }
    local parts, lines = { routes = json.encode({ routes = { route } }) }, {}
    for name, part in pairs(backends) do
        parts["backend/" .. name] = part
    end
    for part, host in pairs(hosts or {}) do
        route = { host = host, path = "/", type = "Prefix", backend = "b" }
        parts["routes/" .. part] = json.encode({ routes = { route } })
    end
    for name, text in pairs(parts) do
        lines[#lines + 1] = name .. " " .. checksum(text) .. "\n"
    end
    table.sort(lines)
    local head = { format = 1, version = version, digest = checksum(table.concat(lines)) }
    return { head = head, parts = parts }
end

describe("from the leader to a worker", function()
    local machine, dict, keeper, catalog

    local function new_keeper()
        return Keeper.new({ shelf = Shelf.new(dict), md5 = checksum, clock = machine.clock })
    end

    local function start()
        dict = Dict.new(machine.clock)
        keeper = new_keeper()
        catalog = Catalog.new(Shelf.new(dict), machine:backend_deps(), {})
    end

    local function offer(offered)
        local candidate, err = keeper:check(offered)
        if candidate then
            err = select(2, keeper:serve(candidate))
        end
        catalog:follow()
        return err
    end

    local function address_of(name)
        local endpoint = catalog.backends[name].endpoints[1]
        return endpoint and endpoint.peer.address
    end

    before_each(function()
        machine = Machine.new()
        start()
        offer(sealed(1, { a = backend_part("10.0.0.1"), b = backend_part("b.test") }))
    end)

    it("a new DNS answer compiles only the backend that uses the name", function()
        local compiled = catalog.compiled
        assert.is_nil(address_of("b"))
        keeper.names:record("b.test", { addresses = { "10.0.0.2" }, ttl_s = 1 })
        keeper:serve(keeper.served)
        catalog:follow()
        assert.same({ "10.0.0.2:80", compiled + 1 }, { address_of("b"), catalog.compiled })
    end)

    it("what this version cannot serve is refused whole", function()
        local newer = backend_part("10.0.0.9", { algorithm = "psychic" })
        assert.matches("unknown algorithm", offer(sealed(2, { a = newer })))
        assert.matches("is missing", offer(sealed(2, { b = backend_part("10.0.0.9") })))
        assert.matches("cannot be served", offer(sealed(2, { a = "{" })))
        assert.same({ 1, "10.0.0.1:80" }, { catalog.head.version, address_of("a") })
    end)

    it("a write that runs out of room at any point leaves the shelf as it was", function()
        local keys = dict:get_keys()
        for spare = 0, 2 do
            dict.room = #keys + spare
            local changed = { a = backend_part("10.0.0.3"), b = backend_part("10.0.0.4") }
            assert.matches("does not fit", offer(sealed(2, changed)))
            assert.same(keys, dict:get_keys())
        end
        assert.is_nil(offer(sealed(3, { a = backend_part("10.0.0.3") })))
        assert.equal("10.0.0.3:80", address_of("a"))
    end)

    it("a new leader clears away what a dead one half wrote", function()
        dict:safe_set("orphan", "text")
        keeper = new_keeper()
        offer(sealed(2, { a = backend_part("10.0.0.1") }))
        assert.equal(4, #dict:get_keys())
    end)

    it("routes in several parts are one table, from which a part can leave", function()
        local backends = { a = backend_part("10.0.0.1"), b = backend_part("10.0.0.2") }
        local function routed()
            local router = catalog.router
            return router:match("x.test", "/").backend .. router:match("y.z.test", "/").backend
        end
        offer(sealed(2, backends, { "x.test", "*.z.test" }))
        assert.equal("bb", routed())
        offer(sealed(3, backends, { "*.z.test" }))
        assert.equal("ab", routed())
    end)

    it("a worker that misses steps ends up like one that takes each", function()
        local late = Catalog.new(Shelf.new(dict), machine:backend_deps(), {})
        local function view(of)
            local addresses = {}
            for name, backend in pairs(of.backends) do
                addresses[name] = backend.endpoints[1].peer.address
            end
            return { of.head, of.sums, addresses }
        end
        for version = 2, 13 do
            local backends = { a = backend_part("10.0.0." .. math.floor(version / 2)) }
            backends["n" .. version % 4] = backend_part("10.0.1." .. version)
            for idle = 1, 10 do
                backends["idle" .. idle] = backend_part("10.0.2." .. idle)
            end
            keeper = version % 5 == 0 and new_keeper() or keeper
            assert.is_nil(offer(sealed(version, backends)))
            if version % 3 == 1 then
                late:follow()
                assert.same(view(late), view(catalog))
            end
        end
        assert.is_table(catalog.shelf:step_to(catalog.shelf:stamp()))
    end)

    it("a saved snapshot comes back with its DNS answers", function()
        keeper.names:record("b.test", { addresses = { "10.0.0.2" }, ttl_s = 1 })
        local saved = keeper:dump()
        start()
        assert.is_nil(keeper:restore(saved:sub(1, -20)))
        assert.is_true(keeper:restore(saved))
        catalog:follow()
        assert.same({ "10.0.0.1:80", "10.0.0.2:80" }, { address_of("a"), address_of("b") })
    end)
end)
