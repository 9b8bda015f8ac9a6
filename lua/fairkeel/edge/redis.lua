local address = require("fairkeel.sync.address")
local dns = require("fairkeel.edge.dns")
local platform = require("fairkeel.edge.platform")

local CONNECT_TIMEOUT_MS = 1000
-- Longer than any blocking command that we send.
local REPLY_TIMEOUT_MS = 3000

local M = {}

---@param options fairkeel.Options
---@return string
local function host_of(options)
    local target = options.redis
    if not target.port or address.canonical(target.host) then
        return target.host
    end
    local found, err = dns.resolve(target.host, options.resolvers)
    if not (found and found.addresses[1]) then
        error(err or "no such name", 0)
    end
    return found.addresses[math.random(#found.addresses)]
end

---@param client table
---@param options fairkeel.Options
---@param work fun(call: fairkeel.Call)
local function connect_and(client, options, work)
    ---@type fairkeel.Call
    local function call(command, ...)
        local reply, err = client[command](client, ...)
        if not reply then
            error(err, 0)
        end
        return reply ~= ngx.null and reply
    end
    local target = options.redis
    client:set_timeout(CONNECT_TIMEOUT_MS)
    if target.port then
        call("connect", host_of(options), target.port)
    else
        call("connect", target.host)
    end
    client:set_timeout(REPLY_TIMEOUT_MS)
    if target.user then
        call("auth", target.user, target.password or "")
    elseif target.password then
        call("auth", target.password)
    end
    if target.database ~= 0 then
        call("select", target.database)
    end
    work(call)
end

---Runs `work` on a connection of its own. Only for timers: no request waits on Redis.
---@param options fairkeel.Options
---@param work fun(call: fairkeel.Call)
---@return string? problem
function M.session(options, work)
    local client = assert(platform.redis:new())
    local ok, err = pcall(connect_and, client, options, work)
    client:close()
    if ok then
        return nil
    end
    local target = options.redis
    local place = target.port and target.host .. ":" .. target.port or target.host
    return ("cannot use Redis at %s (%s); check that it runs, and the URL"):format(place, err)
end

return M
