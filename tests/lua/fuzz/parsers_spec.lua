local Reader = require("fairkeel.filters.auth_reply")
local canonical = require("fairkeel.sync.address").canonical
local fuzz = require("support.fuzz")
local paths = require("fairkeel.routing.path")

describe("any request target", function()
    local PIECES =
        { "/", "/", "a", ".", "..", "%2e", "%2E", "%2f", "%25", "%", "2e", "?", "#", "\\" }

    local function target()
        return "/" .. fuzz.damaged(fuzz.joined(PIECES, 10), PIECES)
    end

    it("is refused, or matched on what a backend finds in the target that it is sent", function()
        local accepted = fuzz.run(5000, target, function(text)
            local path, forward = paths.normalise(text)
            if not path then
                return false
            end
            local sent, query = (forward or text):match("^([^?]*)(.*)")
            assert.equal(text:match("%?.*") or "", query)
            assert.equal(path, (paths.decode(sent):gsub("/+", "/")))
            assert.is_false(paths.has_dot_segment(sent))
            assert.same({ path }, { paths.normalise(paths.encode(path, "[^%w/.]")) })
            return true
        end)
        assert.is_true(accepted > 0.3 and accepted < 0.9)
    end)
end)

describe("any text for an address", function()
    local ffi = require("ffi")
    ffi.cdef("int inet_pton(int, const char *, char *);")
    local AF_INET6 = 10
    local PIECES = { ":", "::", "0", "1", "ffff", "00000", ".", "256", "g" }
    local GOOD =
        { "::1", "1:2:3:4:5:6:7:8", "fe80::a:0:0:1", "::ffff:10.0.0.1", "1:0:0:2::", "10.0.0.1" }

    local function bytes_of(host)
        local bytes = ffi.new("char[16]")
        local text = host:find("^[^:]*%.[^:]*$") and "::ffff:" .. host or host
        local is_read = not host:find("%z") and ffi.C.inet_pton(AF_INET6, text, bytes) == 1
        return is_read and ffi.string(bytes, 16) or nil
    end

    it("is an address exactly when the C library reads one, and the same one", function()
        local accepted = fuzz.run(5000, function()
            return (fuzz.damaged(fuzz.pick(GOOD), PIECES):gsub("[][]", ""))
        end, function(text)
            local host = canonical(text)
            assert.equal(bytes_of(text) ~= nil, host ~= nil)
            assert.equal(bytes_of(text), host and bytes_of(host:match("[^][]+")))
            assert.equal(host, host and canonical(host))
            return host
        end)
        assert.is_true(accepted > 0.05 and accepted < 0.9)
    end)
end)

describe("any answer of an authentication service", function()
    local PIECES = { "\r\n", "\n", "\r", "\0", " ", ":", ";", "0", "-1", "ffffffff", "A: b\r\n" }
    local GOOD = {
        "HTTP/1.1 200 OK\r\nContent-Length: 3\r\nX-User: ann\r\n\r\nabc",
        "HTTP/1.1 100 Go\r\n\r\nHTTP/1.1 204\r\nSet-Cookie: a\r\nSet-Cookie: b\r\n\r\n",
        "HTTP/1.1 401 No\r\nTransfer-Encoding: chunked\r\n\r\n2;x\r\nab\r\n0\r\nT: 1\r\n\r\n",
        "HTTP/1.0 403 No\nConnection: close\n\nbody",
    }

    local function read(text, size)
        local taken = 0
        local reader = Reader.new({
            read = function()
                local piece = text:sub(taken + 1, taken + size)
                taken = taken + #piece
                return piece ~= "" and piece or nil, "closed"
            end,
        })
        local reply, err = reader:head()
        local has_ended = reply and reader:drain(reply, "GET") and taken == #text
        return { reply = reply, err = not reply and err, has_ended = has_ended }
    end

    it("reads the same however it is cut, and gives headers that are safe to send on", function()
        local accepted = fuzz.run(3000, function()
            return fuzz.damaged(fuzz.pick(GOOD), PIECES)
        end, function(text)
            local whole = read(text, #text)
            assert.same(whole, read(text, math.random(7)))
            if not whole.reply then
                assert.is_string(whole.err)
                return false
            end
            assert.truthy(text:find("HTTP/1%.[01] " .. whole.reply.status))
            for name, lines in pairs(whole.reply.headers) do
                assert.is_nil(
                    name:find("[%c%u :\128-\255]") or table.concat(lines):find("[%z\r\n]")
                )
            end
            if whole.has_ended then
                -- A byte more or less would shift every later answer on the connection.
                assert.is_falsy(read(text .. "H", #text + 1).has_ended)
                assert.is_falsy(read(text:sub(1, -2), #text).has_ended)
            end
            return true
        end)
        assert.is_true(accepted > 0.1 and accepted < 0.9)
    end)
end)
