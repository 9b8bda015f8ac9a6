-- One connection to a Redis or a Sentinel.
local address = require("fairkeel.sync.address")
local dns = require("fairkeel.edge.dns")
local platform = require("fairkeel.edge.platform")

-- For each step of a greeting. A frozen server still accepts connections.
local GREETING_TIMEOUT_MS = 1000

---@class fairkeel.RedisLine
---@field place fairkeel.RedisPlace
---@field login fairkeel.RedisLogin
---@field reply_timeout_ms? integer Once it is greeted; by default, as until then.

---@param err string
---@return string
local function explained(err)
    -- Of a command that it does not know, Redis repeats the arguments: AUTH's too.
    err = err:gsub(", with args beginning.*", "")
    local in_script = err:find("user executing the script") or err:find("ACL failure in script")
    if in_script or err:find("^NOPERM") then
        return "its ACL forbids a command: " .. err
    end
    return err
end

---@param place fairkeel.RedisPlace
---@param options fairkeel.Options
---@return string
local function address_of(place, options)
    if address.canonical(place.host) then
        return place.host
    end
    local found, err = dns.resolve(place.host, options.resolvers)
    if not (found and found.addresses[1]) then
        error(err or "no such name", 0)
    end
    return found.addresses[math.random(#found.addresses)]
end

---@param client table
---@param host string
local function shake_hands(client, host)
    if address.canonical(host) then
        error("nginx cannot match an IP address to a certificate, so it needs a host name", 0)
    end
    -- Through the socket, since Debian 12's client has no option for it.
    local ok, err = client._sock:sslhandshake(false, host, true)
    if not ok then
        local is_untrusted = err:find("^%d+: ") or err:find("host mismatch")
        error((is_untrusted and "its certificate is not trusted: " or "TLS failed: ") .. err, 0)
    end
end

---@param client table
---@param options fairkeel.Options
---@param line fairkeel.RedisLine
---@param work fun(call: fairkeel.Call): any
---@return any
local function connect_and(client, options, line, work)
    ---@type fairkeel.Call
    local function call(command, ...)
        local reply, err = client[command](client, ...)
        if not reply then
            error(explained(err), 0)
        end
        return reply ~= ngx.null and reply
    end
    local place, login = line.place, line.login
    client:set_timeout(GREETING_TIMEOUT_MS)
    if place.port then
        call("connect", address_of(place, options), place.port)
    else
        call("connect", place.host)
    end
    if options.redis.tls then
        shake_hands(client, place.host)
    end
    if login.user then
        call("auth", login.user, login.password or "")
    elseif login.password then
        call("auth", login.password)
    end
    client:set_timeout(line.reply_timeout_ms or GREETING_TIMEOUT_MS)
    return work(call)
end

---@param options fairkeel.Options
---@param line fairkeel.RedisLine
---@param work fun(call: fairkeel.Call): any
---@return boolean ok
---@return any result That of `work`, or what was raised.
return function(options, line, work)
    local client = assert(platform.redis:new())
    local ok, result = pcall(connect_and, client, options, line, work)
    client:close()
    return ok, result
end
