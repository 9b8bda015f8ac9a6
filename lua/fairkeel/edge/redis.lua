local Sentinels = require("fairkeel.sync.sentinels")
local address = require("fairkeel.sync.address")
local label = require("fairkeel.sync.redis_url").label
local platform = require("fairkeel.edge.platform")
local talk = require("fairkeel.edge.redis_line")

-- Longer than any blocking command that we send.
local REPLY_TIMEOUT_MS = 3000
-- Raised to end a session whose master has been replaced.
local REPLACED = {}

local M = {}

---@type fairkeel.Sentinels? Shared by this worker's sessions, so that they move together.
local shared

---@param options fairkeel.Options
---@return fairkeel.SentinelDeps
local function sentinel_deps(options)
    local target = options.redis
    return {
        ask = function(sentinel)
            local line = { place = sentinel, login = target.sentinel_login or {} }
            local ok, named = talk(options, line, function(call)
                return call("sentinel", "get-master-addr-by-name", target.master)
            end)
            if not (ok and named) then
                return nil, named or ("it knows no master named " .. target.master)
            end
            return { host = address.canonical(named[1]) or named[1], port = tonumber(named[2]) }
        end,
        check = function(place)
            local ok, role = talk(options, { place = place, login = target.login }, function(call)
                return call("role")[1]
            end)
            return not ok and role or role ~= "master" and "it is a replica" or nil
        end,
    }
end

---@param options fairkeel.Options
---@return fairkeel.Sentinels? sentinels Nil if the URL names the server itself.
local function sentinels_of(options)
    if options.redis.master and not shared then
        shared = Sentinels.new(options.redis.places, sentinel_deps(options))
    end
    return shared
end

---Due twice a second: a replaced master takes writes for seconds more, so no error tells of it.
---@param options fairkeel.Options
function M.watch(options)
    local sentinels = sentinels_of(options)
    if sentinels then
        sentinels:search()
    end
end

---@param options fairkeel.Options
---@param place fairkeel.RedisPlace
---@param work fun(call: fairkeel.Call)
---@return string? problem
local function session_at(options, place, work)
    local target, sentinels = options.redis, sentinels_of(options)
    local line = { place = place, login = target.login, reply_timeout_ms = REPLY_TIMEOUT_MS }
    local ok, err = talk(options, line, function(call)
        if target.database ~= 0 then
            call("select", target.database)
        end
        work(function(...)
            if sentinels and sentinels.master ~= place then
                error(REPLACED)
            end
            return call(...)
        end)
    end)
    if ok then
        return nil
    end
    if sentinels and sentinels.master ~= place then
        platform.warn(("leaving Redis at %s, which is no longer the master"):format(label(place)))
    elseif sentinels then
        sentinels:doubt(place)
    end
    return err ~= REPLACED and ("at %s (%s)"):format(label(place), err) or nil
end

---Runs `work` on a connection of its own. Only for timers: no request waits on Redis.
---@param options fairkeel.Options
---@param work fun(call: fairkeel.Call)
---@return string? problem
function M.session(options, work)
    local sentinels = sentinels_of(options)
    ---@type fairkeel.RedisPlace?, string?
    local place, problem = options.redis.places[1], nil
    if sentinels then
        place, problem = sentinels:find()
    end
    if place then
        problem = session_at(options, place, work)
    else
        problem = ("through its Sentinels (%s)"):format(problem)
    end
    return problem and ("cannot use Redis %s; check that it runs, and the URL"):format(problem)
end

return M
