local Backend = require("fairkeel.balancer.backend")
local Dict = require("support.fake_dict")
local Holder = require("fairkeel.grants.holder")
local Machine = require("support.machine")
local json = require("cjson")
local policies = require("support.policies")

local LEVELS = { web = { lendable = 50, borrowing = 50 }, batch = {} }

describe("a grant's holder", function()
    local deps, holder, backend_deps

    local function offer(epoch, shop, backends)
        return holder:offer(
            json.encode({ epoch = epoch, policies = { shop = shop }, backends = backends })
        )
    end

    local function shop(policy, backends)
        policy.levels = LEVELS
        return policies.rules(policy, backends).policies.shop
    end

    local function serve(name, ...)
        local spec = { algorithm = "least_connections", endpoints = {} }
        for i, port in ipairs({ ... }) do
            spec.endpoints[i] = { host = "10.0.0.1", port = port, weight = 1 }
        end
        deps.catalog.backends[name] = Backend.new(name, backend_deps)
        deps.catalog.backends[name]:configure(spec, {})
    end

    before_each(function()
        local machine = Machine.new()
        backend_deps = machine:backend_deps()
        deps = {
            dict = Dict.new(machine.clock),
            catalog = { backends = {} },
            fleet = { others = 0 },
            clock = machine.clock,
        }
        holder = Holder.new(deps)
    end)

    it("has no seats before its first grant", function()
        assert.is_false(Holder.has_grant(deps.dict))
        assert.equal(0, holder:limits(shop({ seats = 20 })).seats)
    end)

    it("adopts only a newer grant, and hands it on to the next leader", function()
        assert.is_true(offer(2, { seats = 5 }))
        assert.same({ false, false }, { offer(2, { seats = 6 }), offer(1, { seats = 7 }) })
        for _, text in ipairs({ "", "{", "3", "[]", '{"epoch": "9"}' }) do
            assert.is_false(holder:offer(text))
        end
        assert.is_false(holder:offer(nil))
        assert.is_true(Holder.has_grant(deps.dict))
        assert.equal(5, Holder.new(deps):limits(shop({ seats = 20 })).seats)
    end)

    it("takes its levels from the grant, and a width's cap from the whole policy", function()
        offer(1, { seats = 6, levels = { web = { nominal = 4, reserved = 2, most = 5 } } })
        local limits = holder:limits(shop({ seats = 20 }))
        assert.same({ 20, 6 }, { limits.capacity, limits.seats })
        assert.same({ nominal = 4, reserved = 2, most = 5, widest = 10 }, limits.levels.web)
        assert.same(
            { nominal = 0, reserved = 0, most = math.huge, widest = 10 },
            limits.levels.batch
        )
    end)

    it("keeps within a policy that has shrunk below the grant", function()
        offer(1, { seats = 80, levels = { web = { nominal = 40, reserved = 20, most = 60 } } })
        local limits = holder:limits(shop({ seats = 8 }))
        assert.equal(8, limits.seats)
        assert.same({ nominal = 4, reserved = 2, most = 6, widest = 4 }, limits.levels.web)
    end)

    it("splits a policy that is newer than the grant evenly over the live proxies", function()
        local policy = shop({ seats = 20 })
        offer(1)
        assert.equal(20, holder:limits(policy).seats)
        deps.fleet.others = 2
        assert.same(
            { 6, 3 },
            { holder:limits(policy).seats, holder:limits(policy).levels.web.nominal }
        )
    end)

    it("gives the same limits until something changes them", function()
        local policy = shop({ seats = 20 })
        offer(1, { seats = 5 })
        local limits = holder:limits(policy)
        deps.fleet.others = 3
        assert.equal(limits, holder:limits(policy))
        offer(2, { seats = 6 })
        assert.equal(6, holder:limits(policy).seats)
    end)

    it("limits a backend with only budgets by requests, and to none unless it is named", function()
        offer(1, nil, { a = 3 })
        local limits = holder:limits(shop({}, { a = { uses = true }, b = { uses = true } }))
        assert.same({ a = { requests = 3 }, b = { requests = 0 } }, limits.rooms)
        assert.is_true(limits.seats > 1e6)
    end)

    it("follows the usable endpoints", function()
        local policy = shop({ seats_per_endpoint = 4 })
        offer(1, { seats = 12 })
        serve("api", 1, 2, 3, 4)
        assert.same({ 16, 12 }, { holder:limits(policy).capacity, holder:limits(policy).seats })
        serve("api", 1)
        assert.same({ 4, 4 }, { holder:limits(policy).capacity, holder:limits(policy).seats })
    end)

    it("counts once an endpoint that two backends list", function()
        serve("a", 1, 2)
        serve("b", 2, 3, 4)
        local limits = holder:limits(shop({ seats_per_endpoint = 2 }, { a = {}, b = {} }))
        assert.same(
            { 8, { a = { seats = 4 }, b = { seats = 6 } } },
            { limits.capacity, limits.rooms }
        )
    end)

    it("resumes what it saved, and nothing that is damaged or of another format", function()
        offer(4, { seats = 5 }, { api = 2 })
        local saved, before = holder:dump("proxy-1"), holder.grant
        local id, grant = Holder.read_saved(saved)
        deps.dict:delete("grant")
        holder = Holder.new(deps)
        assert.is_true(holder:offer(grant))
        assert.same({ "proxy-1", before }, { id, holder.grant })
        assert.is_nil(Holder.read_saved(saved:sub(1, -2)))
        assert.is_nil(Holder.read_saved((saved:gsub('"format":1', '"format":2'))))
    end)
end)
