-- Keeps an authentication service's verdicts in a dict that all workers share.
local value = require("fairkeel.filters.value")

local PREFIX = "auth "
local FORBIDDING = { "no-store", "no-cache", "private" }
-- The dict takes 0 for "never expires", and counts in milliseconds.
local SHORTEST_S = 0.001

---@class fairkeel.AuthVerdict
---@field status integer
---@field values string[] Of `responseHeaders`, or on a 401 its challenges. None has a line break.

---@class fairkeel.AuthCacheSpec
---@field id string Follows from the whole filter.
---@field key fairkeel.ValueSpec Only variables.
---@field statuses integer[]
---@field duration number

---@class fairkeel.AuthCache
---@field private spec fairkeel.AuthCacheSpec
---@field private variables fairkeel.Value[]
---@field private statuses table<integer, boolean>
---@field private dict fairkeel.Dict
---@field private digest fun(text: string): string
local Cache = {}
Cache.__index = Cache

---@param spec fairkeel.AuthCacheSpec
---@param dict fairkeel.Dict
---@param digest fun(text: string): string Clients choose its input, so it must resist collisions.
---@return fairkeel.AuthCache
function Cache.new(spec, dict, digest)
    local self = { spec = spec, dict = dict, digest = digest, variables = {}, statuses = {} }
    for i, part in ipairs(spec.key) do
        self.variables[i] = value.compile({ part })
    end
    for _, status in ipairs(spec.statuses) do
        self.statuses[status] = true
    end
    return setmetatable(self, Cache)
end

---@param variables fairkeel.Value[]
---@param exchange fairkeel.Exchange
---@param index integer
---@return string lines One for each, so that no text can pass for its neighbour's.
local function render(variables, exchange, index)
    if not variables[index] then
        return ""
    end
    return value.render(variables[index], exchange)
        .. "\n"
        .. render(variables, exchange, index + 1)
end

---@param exchange fairkeel.Exchange
---@param target string Of the call.
---@return string? key Nil if the request has nothing to tell its client by.
function Cache:key(exchange, target)
    local lines, route = render(self.variables, exchange, 1), exchange.route
    if #lines == #self.variables then
        return nil
    end
    local site = exchange:scheme() .. "\n" .. exchange.host .. "\n" .. route.type .. route.path
    return PREFIX .. self.digest(self.spec.id .. "\n" .. site .. "\n" .. target .. "\n" .. lines)
end

---@param entry string
---@param first integer
---@param values string[]
---@return string[] values
local function split(entry, first, values)
    local after = entry:find("\n", first, true)
    if not after then
        return values
    end
    values[#values + 1] = entry:sub(first, after - 1)
    return split(entry, after + 1, values)
end

---@param key string
---@return fairkeel.AuthVerdict?
function Cache:get(key)
    local entry = self.dict:get(key)
    return entry and { status = tonumber(entry:sub(1, 3)), values = split(entry, 4, {}) }
end

---@param headers table<string, string[]>
---@return number seconds For how long the service lets the answer be reused.
local function lifetime(headers)
    local control = table.concat(headers["cache-control"] or {}, ","):lower()
    local vary = table.concat(headers.vary or {}, ","):lower()
    for _, word in ipairs(FORBIDDING) do
        if control:find(word, 1, true) then
            return 0
        end
    end
    if headers["set-cookie"] or vary ~= "" and vary ~= "accept-encoding" then
        return 0
    end
    return tonumber(control:match("s%-maxage=(%d+)") or control:match("max%-age=(%d+)"))
        or math.huge
end

---@param key string
---@param verdict fairkeel.AuthVerdict
---@param headers table<string, string[]> Of the answer that gave it.
function Cache:put(key, verdict, headers)
    local seconds = math.min(self.spec.duration, lifetime(headers))
    if self.statuses[verdict.status] and seconds >= SHORTEST_S then
        local lines = table.concat(verdict.values, "\n") .. (verdict.values[1] and "\n" or "")
        self.dict:set(key, verdict.status .. lines, seconds)
    end
end

return Cache
