local Chain = require("fairkeel.filters.chain")
local Chains = require("fairkeel.sync.chains")
local Exchange = require("support.exchange")

local function logging(name, status)
    local function hook(state, log)
        table.insert(log, state)
        return status
    end
    return { name = name, state = name, kind = { request = hook, response = hook } }
end

describe("a chain of filters", function()
    it("runs in order, and stops at the first status", function()
        local log = {}
        local chain = Chain.new({ logging("a"), logging("b", 403), logging("c") })
        assert.equal(403, chain:run("request", log))
        assert.same({ "a", "b" }, log)
    end)

    it("runs only the hooks that its filters have", function()
        local log = {}
        local chain = Chain.new({ logging("a"), { name = "b", kind = {} }, logging("c") })
        assert.is_nil(chain:run("finish", log))
        assert.is_nil(chain:run("response", log))
        assert.same({ "a", "c" }, log)
    end)

    it("answers 503 and runs nothing if a filter is unknown or cannot be compiled", function()
        for id, fault in pairs({
            ["closed/1"] = "closed: why",
            ["future/1"] = "future: unknown filter; upgrade this proxy",
        }) do
            local log = {}
            local broken = Chain.compile_filter(id, { reason = "why" }, {})
            local chain = Chain.new({ logging("a"), broken })
            assert.equal(503, chain:run("request", log))
            assert.is_nil(chain:run("response", log))
            assert.same({}, log)
            assert.equal(fault, chain.fault)
        end
    end)
end)

describe("a worker's chains", function()
    local chains

    local function linked(...)
        local route = { filters = { ... } }
        chains:link(route)
        return route.chain
    end

    before_each(function()
        chains = Chains.new({})
        chains:put("hsts/1", { spec = { header = "max-age=1" } })
        chains:put("redirect/1", { spec = { to = { "/new" }, status = 301 } })
    end)

    it("are shared by routes with the same filters, also after a change to others", function()
        local chain = linked("hsts/1", "redirect/1")
        chains:put("hsts/2", { spec = { header = "max-age=2" } })
        assert.equal(chain, linked("hsts/1", "redirect/1"))
        assert.not_equal(chain, linked("hsts/2", "redirect/1"))
        assert.same({ "hsts", "redirect" }, chain.names)
    end)

    it("leave a route without filters alone", function()
        local route = { backend = "api" }
        chains:link(route)
        assert.same({ backend = "api" }, route)
    end)

    it("serve a request that holds one after its filter has gone, and then let it go", function()
        local held = { linked("redirect/1") }
        local watch = setmetatable({ held[1] }, { __mode = "v" })
        chains:put("redirect/1", nil)
        assert.equal(301, held[1]:run("request", Exchange.new()))
        held[1] = nil
        collectgarbage()
        assert.is_nil(watch[1])
    end)
end)
