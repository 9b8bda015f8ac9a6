local lookup = require("fairkeel.sync.lookup")

local CONF = lookup.parse_resolv_conf(table.concat({
    "# a comment",
    "nameserver 10.0.0.1",
    "nameserver fd00:0::1 ; another",
    "search ns.svc.local. SVC.local",
    "options timeout:1 ndots:2",
}, "\r\n"))

local function resolve(name, zone, hosts)
    local asked = {}
    local found, err = lookup.resolve(name, hosts or "", CONF, function(question, kind)
        asked[#asked + 1] = kind == 1 and question or nil
        local records = zone[question] or { errcode = 3 }
        return records.errcode and records or records[kind] or {}
    end)
    return found, asked, err
end

describe("looking up a name", function()
    it("reads resolv.conf", function()
        assert.same({
            servers = { { "10.0.0.1", 53 }, { "[fd00::1]", 53 } },
            search = { "ns.svc.local.", "svc.local" },
            ndots = 2,
        }, CONF)
    end)

    it("tries the search list before a name with few dots, and never for a full name", function()
        assert.same({ "a.b.ns.svc.local", "a.b.svc.local", "a.b" }, select(2, resolve("a.b", {})))
        assert.equal("a.b.c", select(2, resolve("a.b.c", {}))[1])
        assert.same({ "a" }, select(2, resolve("a.", {})))
    end)

    it("takes the shortest TTL along a chain of aliases", function()
        local chain = { { type = 5, ttl = 7 }, { type = 1, ttl = 60, address = "10.1.1.1" } }
        local found = resolve("a.", { a = { [1] = chain } })
        assert.same({ addresses = { "10.1.1.1" }, ttl_s = 7 }, found)
    end)

    it("stops at a server failure rather than take a later candidate", function()
        local found, _, err = resolve("a", {
            ["a.ns.svc.local"] = { errcode = 2, errstr = "server failure" },
            ["a.svc.local"] = { { { type = 1, ttl = 1, address = "10.1.1.1" } } },
        })
        assert.same({ nil, "server failure" }, { found, err })
    end)

    it("finds aliases in the hosts file, IPv4 first", function()
        local hosts = "::1 Both only6\n127.0.0.1\tlocalhost both # only6\n"
        assert.same({ "127.0.0.1" }, resolve("both", {}, hosts).addresses)
        assert.same({ "[::1]" }, resolve("only6", {}, hosts).addresses)
    end)
end)
