-- Reads an authentication service's answer, in HTTP/1.x, within fixed limits.

local MOST_HEAD_BYTES, MOST_BODY_BYTES = 65536, 65536
local SWITCHING_PROTOCOLS, NO_CONTENT, NOT_MODIFIED = 101, 204, 304
local TOO_LARGE = "the answer's headers are larger than 64k"

---@class fairkeel.AuthReply
---@field status integer
---@field headers table<string, string[]> Their lines, by names in lower case.

---@class fairkeel.ByteSource
---@field read fun(self): string?, string? At least one byte, or why there is none.

---@class fairkeel.ReplyReader
---@field has_begun boolean A byte has arrived.
---@field private source fairkeel.ByteSource
---@field private buffer string
---@field private at integer The first byte of it that is unread.
---@field private allowance integer How many more may be read.
---@field private is_persistent? boolean
local Reader = {}
Reader.__index = Reader

---@param source fairkeel.ByteSource
---@return fairkeel.ReplyReader
function Reader.new(source)
    local self = { source = source, buffer = "", at = 1, has_begun = false }
    self.allowance = MOST_HEAD_BYTES
    return setmetatable(self, Reader)
end

---@private
---@return boolean is_filled
---@return string? err
function Reader:fill()
    local piece, err = self.source:read()
    if piece then
        self.buffer, self.at, self.has_begun = self.buffer:sub(self.at) .. piece, 1, true
    end
    return piece ~= nil, err
end

---@private
---@return string? line Without its end, which may be a bare LF.
---@return string? err
function Reader:line()
    local last = self.buffer:find("\n", self.at, true)
    while not last and #self.buffer - self.at < self.allowance do
        local searched = #self.buffer - self.at + 1
        local is_filled, err = self:fill()
        if not is_filled then
            return nil, err
        end
        last = self.buffer:find("\n", searched + 1, true)
    end
    if not last or last - self.at >= self.allowance then
        return nil, TOO_LARGE
    end
    local line = self.buffer:sub(self.at, last - 1)
    self.at, self.allowance = last + 1, self.allowance - #line - 1
    return line:sub(-1) == "\r" and line:sub(1, -2) or line
end

---@private
---@param count number
---@return boolean is_skipped
function Reader:skip(count)
    self.allowance = self.allowance - count
    if self.allowance < 0 then
        return false
    end
    while count > #self.buffer - self.at + 1 do
        count, self.at = count - (#self.buffer - self.at + 1), #self.buffer + 1
        if not self:fill() then
            return false
        end
    end
    self.at = self.at + count
    return true
end

---@private
---@return table<string, string[]>? headers
---@return string? err
function Reader:headers()
    local headers = {}
    local line, err = self:line()
    while line and line ~= "" do
        local name, value = line:match("^([%w!#$%%&'*+.^_`|~-]+):[ \t]*(.*)")
        if not name or value:find("[%z\r]") then
            return nil, "the answer has a malformed header"
        end
        name = name:lower()
        headers[name] = headers[name] or {}
        table.insert(headers[name], value:match("^.*[^ \t]") or "")
        line, err = self:line()
    end
    return line and headers, err
end

---Reads up to the final answer's body. Interim answers count towards the limit.
---@return fairkeel.AuthReply? reply
---@return string? err
function Reader:head()
    local line, err = self:line()
    if not line then
        return nil, err
    end
    local minor, digits = (line .. " "):match("^HTTP/1%.([01]) ([1-9]%d%d) ")
    if not digits then
        return nil, "the answer is not HTTP/1.1"
    end
    local status = tonumber(digits) --[[@as integer]]
    local headers
    headers, err = self:headers()
    if not headers then
        return nil, err
    elseif status < 200 and status ~= SWITCHING_PROTOCOLS then
        return self:head()
    end
    local connection = table.concat(headers.connection or {}, ","):lower()
    self.is_persistent = minor == "1" and status >= 200 and not connection:find("close", 1, true)
    return { status = status, headers = headers }
end

---@private
---@return boolean is_skipped
function Reader:skip_chunks()
    local digits = ((self:line() or "") .. ";"):match("^(%x+)[ \t]*;")
    local size = digits and #digits <= 8 and tonumber(digits, 16)
    if size == 0 then
        return self:headers() ~= nil
    elseif not (size and self:skip(size) and self:line() == "") then
        return false
    end
    return self:skip_chunks()
end

---Reads past the body, unless that is large, or has no certain end.
---@param reply fairkeel.AuthReply
---@param method string
---@return boolean is_reusable Whether the next byte on the connection will start another answer.
function Reader:drain(reply, method)
    local length = table.concat(reply.headers["content-length"] or {}, ",")
    local coding = reply.headers["transfer-encoding"]
    local has_ended
    self.allowance = MOST_BODY_BYTES
    if not self.is_persistent then
        return false
    elseif method == "HEAD" or reply.status == NO_CONTENT or reply.status == NOT_MODIFIED then
        has_ended = true
    elseif coding then
        has_ended = length == ""
            and table.concat(coding):lower() == "chunked"
            and self:skip_chunks()
    else
        has_ended = length:find("^%d+$") ~= nil and self:skip(assert(tonumber(length)))
    end
    return has_ended and self.at > #self.buffer
end

return Reader
