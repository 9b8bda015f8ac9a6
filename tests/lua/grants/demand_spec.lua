local Office = require("support.office")
local demand = require("fairkeel.grants.demand")
local json = require("cjson")

describe("a proxy's demand", function()
    local office, desk, arbiter

    local function settle()
        for _ = 1, 2 do
            arbiter:review()
            desk:collect()
        end
    end

    local function open(policy, backends, seats, rooms)
        office = Office.new()
        office:publish(policy, backends)
        office:limit(seats, rooms).capacity = 16
        desk, arbiter = office:desk(), office:arbiter()
        settle()
    end

    local function ask(request)
        local pass = office:pass(request or {})
        desk:enter(pass)
        settle()
        return pass
    end

    local function report()
        settle()
        return json.decode(demand.report(arbiter.stations, 12))
    end

    it("has what runs and waits, by level and backend", function()
        local policy = { seats = 40, levels = { web = { borrowing = 50 } } }
        open(policy, { a = { uses = true }, b = {} }, 4, { a = { requests = 5 } })
        desk:unseat(ask({ level = "web", backend = "a" }))
        ask({ level = "web", backend = "a", width = 3 })
        ask({ level = "web", backend = "b", width = 2 })
        assert.same({
            epoch = 12,
            policies = {
                shop = {
                    use = 4,
                    levels = {
                        web = {
                            held = 3,
                            use = 6,
                            width = 2,
                            want = { a = { 2, 3 }, b = { 1, 2 } },
                        },
                        ["catch-all"] = { held = 0, want = {} },
                    },
                },
            },
            backends = { a = { use = 5, running = 2 } },
        }, report())
    end)

    it("reports as used what still runs of a larger grant, but not exempt seats", function()
        local levels = { web = { borrowing = 0 }, ops = { exempt = true } }
        open(
            { seats = 40, levels = levels },
            { api = { uses = true } },
            4,
            { api = { requests = 9 } }
        )
        ask({ level = "web", width = 3 })
        ask({ level = "ops" })
        office:limit(1, { api = { requests = 1 } })
        local said = report()
        assert.same(
            { 3, 3, 2 },
            { said.policies.shop.use, said.policies.shop.levels.web.use, said.backends.api.use }
        )
    end)

    it("includes a refused request once", function()
        open({ seats = 40, levels = { ["catch-all"] = { queue = 0 } } }, nil, 0)
        ask()
        assert.same({ api = { 1, 1 } }, report().policies.shop.levels["catch-all"].want)
        assert.same({}, report().policies.shop.levels["catch-all"].want)
    end)

    it("has a capacity only if endpoints give it, and a use only if seats are limited", function()
        open({ seats_per_endpoint = 4 }, nil, 8)
        assert.same({ 16, 8 }, { report().policies.shop.capacity, report().policies.shop.use })
        open({}, nil, 2 ^ 30)
        assert.same({}, { report().policies.shop.capacity, report().policies.shop.use })
    end)
end)
