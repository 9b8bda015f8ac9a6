-- Answers the fuzz tests with the proxy's own modules: one JSON call a line, one answer a line.
-- Patterns go to the real PCRE, and digests to the real MD5.
package.path = "lua/?.lua;tests/lua/?.lua;" .. package.path

local Catalog = require("fairkeel.sync.catalog")
local Chain = require("fairkeel.filters.chain")
local Dict = require("support.fake_dict")
local Keeper = require("fairkeel.sync.keeper")
local Machine = require("support.machine")
local Router = require("fairkeel.routing.router")
local Shelf = require("fairkeel.sync.shelf")
local address = require("fairkeel.sync.address")
local ffi = require("ffi")
local json = require("cjson")
local limits = require("fairkeel.flow.limits")
local paths = require("fairkeel.routing.path")
local ranges = require("fairkeel.routing.ranges")
local redis_url = require("fairkeel.sync.redis_url")

ffi.cdef([[
void *pcre2_compile_8(const char *, size_t, uint32_t, int *, size_t *, void *);
int pcre2_get_error_message_8(int, char *, size_t);
int pcre2_pattern_info_8(const void *, uint32_t, void *);
void pcre2_code_free_8(void *);
void *MD5(const char *, size_t, char *);
]])
local pcre, crypto = ffi.load("libpcre2-8.so.0"), ffi.load("libcrypto.so.3")
local CAPTURE_COUNT = 4

local function md5(text)
    local sum = ffi.new("char[16]")
    crypto.MD5(text, #text, sum)
    return ("%02x"):rep(16):format(ffi.string(sum, 16):byte(1, 16))
end

local calls = {
    canonical = address.canonical,
    normalise = paths.normalise,
    redis_url = redis_url.parse,
}

-- Or what is wrong with the pattern.
function calls.groups(pattern)
    local number, message = ffi.new("int[1]"), ffi.new("char[256]")
    local code = pcre.pcre2_compile_8(pattern, #pattern, 0, number, ffi.new("size_t[1]"), nil)
    if code == nil then
        return ffi.string(message, pcre.pcre2_get_error_message_8(number[0], message, 256))
    end
    pcre.pcre2_pattern_info_8(code, CAPTURE_COUNT, number)
    pcre.pcre2_code_free_8(code)
    return number[0]
end

function calls.contains(specs, hex)
    return ranges.contain(ranges.compile(specs), ranges.bytes_of(hex))
end

function calls.is_routed(part, host, target)
    return Router.new(json.decode(part).routes):match(host, paths.normalise(target)) ~= nil
end

function calls.divide(part, policy, seats)
    local levels = limits.divide(json.decode(part).policies[policy].levels, seats)
    for _, level in pairs(levels) do
        level.most = level.most < math.huge and level.most or json.null
    end
    return levels
end

-- Takes a snapshot from the leader to a worker, and gives every fault on the way.
function calls.faults(parts, digest)
    local machine, faults = Machine.new(), {}
    local function check(pattern)
        local groups = calls.groups(pattern)
        faults[#faults + 1] = type(groups) == "string" and pattern .. ": " .. groups or nil
    end
    local dict, deps = Dict.new(machine.clock), machine:backend_deps()
    local tools = {
        regex = { check = check },
        md5 = md5,
        clock = machine.clock,
        random = math.random,
        clients = Dict.new(machine.clock),
        ledger = machine:worker().ledger,
        credentials = { new_trust = function() end },
        auth_client = { digest = md5 },
    }
    local keeper = Keeper.new({ shelf = Shelf.new(dict), md5 = md5, clock = machine.clock })
    local head = { format = 1, version = 1, digest = digest }
    local candidate, err = keeper:check({ head = head, parts = parts })
    if not candidate then
        return err
    end
    assert(keeper:serve(candidate))
    assert(Catalog.new(Shelf.new(dict), deps, tools):follow())
    for name, text in pairs(parts) do
        local id = name:match("^filter/(.+)")
        if id and not id:find("^closed/") then
            faults[#faults + 1] = Chain.compile_filter(id, json.decode(text).spec, tools).fault
        end
    end
    return table.concat(faults, "\n")
end

for line in io.lines() do
    local call = json.decode(line)
    local ok, result = xpcall(calls[call[1]], debug.traceback, unpack(call, 2))
    io.write(json.encode({ ok = ok, result = result }), "\n")
    io.flush()
end
