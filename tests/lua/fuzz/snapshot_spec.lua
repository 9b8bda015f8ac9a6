local fuzz = require("support.fuzz")
local snapshot = require("fairkeel.sync.snapshot")

local PIECES = { "null", "{}", "[]", '""', "-1", "1e999", "nan", "true", ",", '"', "\\u0000" }
local HEAD = '{"format":1,"version":7,"digest":"d","publisher":"p"}'
local PARTS = {
    routes = '{"routes":[{"host":"","path":"/","type":"Prefix","backend":"a",'
        .. '"filters":["hsts/1"]}]}',
    ["filter/hsts/1"] = '{"backends":["a"],"spec":{"value":"max-age=1"}}',
    ["backend/a"] = '{"algorithm":"ewma","retry":{"attempts":3},"timeouts":{"connect":1,"send":1,'
        .. '"read":1},"endpoints":[{"host":"a.test","port":80,"weight":1,"dns":true}]}',
    tls = '{"hosts":{"a.test":"c"},"default":"c"}',
    ["cert/c"] = '{"chain":"x","key":"y"}',
}
local NAMES = { "routes", "filter/hsts/1", "backend/a", "tls", "cert/c" }

-- The text itself is the checksum that never collides.
local function checksum(text)
    return text
end

local function digest_of(parts)
    local lines = {}
    for name, text in pairs(parts) do
        lines[#lines + 1] = name .. " " .. text .. "\n"
    end
    table.sort(lines)
    return table.concat(lines)
end

local function check(parts, digest, earlier)
    return snapshot.check({ head = { digest = digest }, parts = parts }, earlier, checksum)
end

describe("a damaged snapshot", function()
    it("has a whole head, or a reason", function()
        local accepted = fuzz.run(3000, function()
            return fuzz.damaged(HEAD, PIECES)
        end, function(text)
            local head, err = snapshot.parse_head(text)
            assert.is_string(head and head.digest or err)
            assert.is_true(not head or (head.format == 1 and type(head.version) == "number"))
            return head
        end)
        assert.is_true(accepted > 0.02 and accepted < 0.9)
    end)

    it("fails its digest; sealed anew, it gets one verdict whatever came before", function()
        local digest = digest_of(PARTS)
        local good = assert(check(PARTS, digest))
        local accepted = fuzz.run(3000, function()
            local name = fuzz.pick(NAMES)
            local damage = fuzz.pick({
                { name, fuzz.damaged(PARTS[name], PIECES) },
                { name, PARTS[fuzz.pick(NAMES)] },
                { (fuzz.damaged(name, PIECES):gsub("\n", "")), PARTS[name] },
            })
            return name .. "\n" .. table.concat(damage, "\n")
        end, function(damage)
            local old, name, text = damage:match("^(.-)\n(.-)\n(.*)")
            local parts = {}
            for each, content in pairs(PARTS) do
                parts[each] = each ~= old and content or nil
            end
            parts[name] = text
            assert.equal(digest_of(parts) == digest, check(parts, digest, good) ~= nil)

            local candidate, err = check(parts, digest_of(parts))
            assert.same(candidate, (check(parts, digest_of(parts), good)))
            assert.is_true(candidate ~= nil or type(err) == "string")
            return candidate
        end)
        assert.is_true(accepted > 0.02 and accepted < 0.9)
    end)
end)
