-- Calls authentication services. It has sockets of its own, as HTTP/2 allows Lua no subrequest.
local AddressBook = require("fairkeel.sync.address_book")
local Pools = require("fairkeel.balancer.pools")
local Reader = require("fairkeel.filters.auth_reply")
local address = require("fairkeel.sync.address")
local clock = require("fairkeel.edge.platform").clock
local dns = require("fairkeel.edge.dns")
local ffi = require("ffi")
local lrucache = require("resty.lrucache")
local semaphore = require("ngx.semaphore")

ffi.cdef([[void *fairkeel_auth_sha256(const char *, size_t, char *) asm("SHA256");]])

local MOST_NAMES, MOST_ADDRESSES_TRIED = 1024, 3
local IDLE_MS, MOST_IDLE = 30000, 64
local PIECE_BYTES = 16384
-- The verdict is in the headers, so a body is worth only a short wait.
local DRAIN_S = 0.05
-- Nothing is ever put into it.
local EMPTY_POOL = "fairkeel auth"
local DIGEST_BYTES = 32

local digest = ffi.new("char[?]", DIGEST_BYTES)

---A socket on which every step ends by one deadline.
---@class fairkeel.AuthLine: fairkeel.ByteSource
---@field socket table
---@field deadline number
local Line = {}
Line.__index = Line

---@param method string
---@return any result
---@return string? err
function Line:step(method, ...)
    local socket, left_ms = self.socket, (self.deadline - clock()) * 1000
    if left_ms < 1 then
        return nil, "timeout"
    end
    socket:settimeout(left_ms)
    return socket[method](socket, ...)
end

function Line:read()
    return self:step("receiveany", PIECE_BYTES)
end

---@param call fairkeel.AuthCall
---@param host string An address.
---@param deadline number
---@param may_reuse boolean
---@return fairkeel.AuthLine? line
---@return string? err
local function open(call, host, deadline, may_reuse)
    local line = setmetatable({ socket = ngx.socket.tcp(), deadline = deadline }, Line)
    local pool = ("%s %s:%d %s"):format(
        EMPTY_POOL,
        host,
        call.port,
        call.has_tls and call.host or ""
    )
    local ok, err =
        line:step("connect", host, call.port, { pool = may_reuse and pool or EMPTY_POOL })
    if ok and call.has_tls and line.socket:getreusedtimes() == 0 then
        local name = not address.canonical(call.host) and Pools.server_name(call.host) or nil
        ok, err = line:step("sslhandshake", false, name, false)
    end
    if not ok then
        line.socket:close()
        return nil, err
    end
    return line
end

---@class fairkeel.AuthClient
---@field private book fairkeel.AddressBook
---@field private turn integer
local Client = {}
Client.__index = Client

---@param options fairkeel.Options
---@return fairkeel.AuthClient
function Client.new(options)
    local book = AddressBook.new({
        clock = clock,
        cache = assert(lrucache.new(MOST_NAMES)),
        new_bell = semaphore.new,
        resolve = function(name)
            return dns.resolve(name, options.resolvers)
        end,
        spawn = function(...)
            return ngx.timer.at(0, ...)
        end,
    })
    return setmetatable({ book = book, turn = 0 }, Client)
end

---@param text string
---@return string bytes
function Client.digest(text)
    ffi.C.fairkeel_auth_sha256(text, #text, digest)
    return (ffi.string(digest, DIGEST_BYTES))
end

---@private
---@param call fairkeel.AuthCall
---@param deadline number
---@param may_reuse boolean
---@return fairkeel.AuthLine? line
---@return string? err
function Client:connect(call, deadline, may_reuse)
    local literal = address.canonical(call.host)
    local hosts, err = { literal }, nil ---@type string[]?, string?
    if not literal then
        -- Half is left for the last known addresses.
        hosts, err = self.book:find(call.name, call.timeout_s / 2)
    end
    if not hosts then
        return nil, "cannot look up its name: " .. tostring(err)
    end
    self.turn = self.turn + 1
    local turn = self.turn
    for left = math.min(#hosts, MOST_ADDRESSES_TRIED), 1, -1 do
        -- An address that is silent must leave time for the others.
        local share = clock() + (deadline - clock()) / left
        local line
        line, err = open(call, hosts[(turn - left) % #hosts + 1], share, may_reuse)
        if line then
            line.deadline = deadline
            return line
        end
    end
    return nil, "cannot connect: " .. tostring(err)
end

---@private
---@param call fairkeel.AuthCall
---@param deadline number
---@param may_reuse boolean
---@return fairkeel.AuthReply? reply
---@return string? err
function Client:try(call, deadline, may_reuse)
    local line, err = self:connect(call, deadline, may_reuse)
    if not line then
        return nil, err
    end
    local socket, reader = line.socket, Reader.new(line)
    local is_reused = socket:getreusedtimes() > 0
    local sent, reply
    sent, err = line:step("send", call.text)
    if sent then
        reply, err = reader:head()
    end
    line.deadline = math.min(deadline, clock() + DRAIN_S)
    local is_reusable = reply and may_reuse and reader:drain(reply, call.method)
    if not (is_reusable and socket:setkeepalive(IDLE_MS, MOST_IDLE)) then
        socket:close()
    end
    -- The service may have closed it while it was idle, and all the others with it.
    if is_reused and not reader.has_begun and err ~= "timeout" then
        return self:try(call, deadline, false)
    elseif not reply then
        return nil, "no usable answer: " .. tostring(err)
    end
    return reply
end

---@param call fairkeel.AuthCall
---@return fairkeel.AuthReply? reply
---@return string? err
function Client:ask(call)
    return self:try(call, clock() + call.timeout_s, true)
end

return Client
