local Reader = require("fairkeel.filters.auth_reply")

local OK = "HTTP/1.1 200 OK\r\n"
local CHUNKED = OK .. "Transfer-Encoding: Chunked\r\n\r\n"

local function source_of(text, size)
    return {
        taken = 0,
        read = function(self)
            local piece = text:sub(self.taken + 1, self.taken + size)
            self.taken = self.taken + #piece
            if piece == "" then
                return nil, "closed"
            end
            return piece
        end,
    }
end

local function is_reusable(text, size, method)
    local reader = Reader.new(source_of(text, size))
    return reader:drain(assert(reader:head()), method or "GET")
end

describe("an authentication service's answer", function()
    it("reads the same however it is cut", function()
        local text = "HTTP/1.1 100 Continue\r\nA: early\r\n\r\nHTTP/1.1 401\nA:one \r\n"
            .. "a: \ttwo, three\r\nEmpty: \r\nTransfer-Encoding: chunked\r\n\r\n"
            .. "A;x=y\r\n0123\r\n6789\r\n0\r\nTrailer: 1\r\n\r\n"
        local headers =
            { a = { "one", "two, three" }, empty = { "" }, ["transfer-encoding"] = { "chunked" } }
        for size = 1, #text do
            local reader = Reader.new(source_of(text, size))
            local reply = reader:head()
            assert.same({ status = 401, headers = headers }, reply)
            assert.is_true(reader:drain(reply, "GET"))
        end
    end)

    it("is no answer until its headers have ended", function()
        local text = OK .. "A: b\r\n\r\n"
        for length = 0, #text - 1 do
            local reader = Reader.new(source_of(text:sub(1, length), 5))
            assert.same({ nil, "closed" }, { reader:head() })
            assert.equal(length > 0, reader.has_begun)
        end
    end)

    it("is refused when malformed", function()
        for text, why in pairs({
            ["HTTP/2 200\r\n"] = "not HTTP",
            ["HTTP/1.1 2000 OK\r\n"] = "not HTTP",
            [OK .. "A : b\r\n"] = "malformed",
            [OK .. "A: b\r\n folded\r\n"] = "malformed",
            [OK .. "A: b\rInjected: c\r\n"] = "malformed",
            [OK .. "A: b\0\r\n"] = "malformed",
        }) do
            local reply, err = Reader.new(source_of(text .. "\r\n", 100)):head()
            assert.is_nil(reply)
            assert.matches(why, err)
        end
    end)

    it("is given up on soon after its limit", function()
        for _, text in ipairs({
            ("x"):rep(200000),
            OK .. ("A: b\r\n"):rep(40000),
            ("HTTP/1.1 100 Continue\r\n\r\n"):rep(10000),
        }) do
            local source = source_of(text, 1000)
            assert.matches("larger than", select(2, Reader.new(source):head()))
            assert.is_true(source.taken <= 66000)
        end
    end)

    it("leaves its connection reusable only where it certainly ends", function()
        for text, expected in pairs({
            [OK .. "Content-Length: 2\r\n\r\nok"] = true,
            ["HTTP/1.1 204 No Content\r\n\r\n"] = true,
            [OK .. "\r\n"] = false,
            [OK .. "Content-Length: 3\r\n\r\nok"] = false,
            [OK .. "Content-Length: 1\r\n\r\nok"] = false,
            [OK .. "Content-Length: -0\r\n\r\n"] = false,
            [OK .. "Content-Length: 0\r\nContent-Length: 2\r\n\r\n"] = false,
            [OK .. "Content-Length: 70000\r\n\r\n" .. ("x"):rep(70000)] = false,
            [OK .. "Connection: Close\r\nContent-Length: 0\r\n\r\n"] = false,
            ["HTTP/1.0 200 OK\r\nContent-Length: 0\r\n\r\n"] = false,
            ["HTTP/1.1 101 Switching\r\nContent-Length: 0\r\n\r\n"] = false,
            [CHUNKED .. "0\r\n\r\n"] = true,
            [CHUNKED .. "1\r\nok\r\n0\r\n\r\n"] = false,
            [CHUNKED .. ("1\r\nx\r\n"):rep(20000) .. "0\r\n\r\n"] = false,
            [OK .. "Content-Length: 5\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n"] = false,
        }) do
            assert.equal(expected, is_reusable(text, 16384), text:sub(1, 80))
        end
        assert.is_true(is_reusable(OK .. "Content-Length: 9\r\n\r\n", 7, "HEAD"))
    end)
end)
