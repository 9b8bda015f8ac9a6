-- Limits each client address: its rate of requests, and how many it has open.
local LeakyBucket = require("fairkeel.counts.leaky_bucket")
local ranges = require("fairkeel.routing.ranges")

local TOO_MANY, UNAVAILABLE = 429, 503
local NO_DICT = "add `lua_shared_dict fairkeel_clients 16m;` to nginx.conf"
local NO_ROOM = "the fairkeel_clients dict has no room for a client; raise --dict-size"

---@class fairkeel.RateLimitSpec
---@field rates fairkeel.RateSpec[]
---@field connections? integer
---@field exempt? fairkeel.RangeSpec[]
---@field status integer
---@field connections_status integer
---@field name? string

---@class fairkeel.RateLimit
---@field spec fairkeel.RateLimitSpec
---@field rates {prefix: string, bucket: fairkeel.LeakyBucket}[]
---@field exempt? fairkeel.Ranges
---@field scopes table<fairkeel.Route, string>
---@field tools fairkeel.FilterTools

---@class fairkeel.Exchange
---@field connection? fairkeel.Counter The client's open requests, while this is among them.
---@field charged? string Whose rates it has counted for. That holds when it is routed again.

local M = {}

---@param spec fairkeel.RateLimitSpec
---@param tools fairkeel.FilterTools
---@return fairkeel.RateLimit
function M.compile(spec, tools)
    local dict, rates = tools.clients or error(NO_DICT, 0), {}
    for i, rate in ipairs(spec.rates) do
        local prefix = ("rate%d "):format(rate.period)
        rates[i] = { prefix = prefix, bucket = LeakyBucket.new(rate, dict, tools.clock) }
    end
    return {
        spec = spec,
        rates = rates,
        exempt = spec.exempt and ranges.compile(spec.exempt),
        scopes = setmetatable({}, { __mode = "k" }),
        tools = tools,
    }
end

---Short and of one length: the dict can only put an entry where one of like size has been.
---@param state fairkeel.RateLimit
---@param route fairkeel.Route
---@return string
local function scope_of(state, route)
    if not state.scopes[route] then
        local name = state.spec.name and "name " .. state.spec.name
            or ("%s %s %s"):format(route.type, route.host, route.path)
        state.scopes[route] = state.tools.md5(name):sub(1, 16)
    end
    return state.scopes[route]
end

---@param state fairkeel.RateLimit
---@param client string
---@param index integer
---@return number seconds Until every bucket from `index` on has room.
local function longest_wait(state, client, index)
    local rate = state.rates[index]
    if not rate then
        return 0
    end
    return (
        math.max(rate.bucket:wait(rate.prefix .. client), longest_wait(state, client, index + 1))
    )
end

---Takes from every bucket from `index` on, or from none.
---@param state fairkeel.RateLimit
---@param client string
---@param index integer
---@return number? seconds As `LeakyBucket.take`.
local function take(state, client, index)
    local rate = state.rates[index]
    if not rate then
        return 0
    end
    local key = rate.prefix .. client
    local wait_s = rate.bucket:take(key)
    if wait_s == 0 then
        wait_s = take(state, client, index + 1)
        if wait_s ~= 0 then
            rate.bucket:give_back(key)
        end
    end
    return wait_s
end

---@param state fairkeel.RateLimit
---@param exchange fairkeel.Exchange
---@param client string
---@return boolean fits
local function connect(state, exchange, client)
    local ledger, most = state.tools.ledger, state.spec.connections
    local counter = ledger:passing_counter("open " .. client, state.tools.clients)
    if ledger:total(counter) >= most then
        return false
    end
    exchange.connection = counter
    return ledger:add(counter, 1) <= most
end

---@param state fairkeel.RateLimit
---@param exchange fairkeel.Exchange
function M.finish(state, exchange)
    local counter = exchange.connection
    if counter then
        exchange.connection = nil
        state.tools.ledger:add(counter, -1)
    end
end

---@param state fairkeel.RateLimit
---@param exchange fairkeel.Exchange
---@param status integer
---@param wait_s number
---@return integer status
local function refuse(state, exchange, status, wait_s)
    M.finish(state, exchange)
    if status == TOO_MANY then
        exchange:set_response_header("Retry-After", ("%d"):format(math.ceil(wait_s)))
    end
    return status
end

---@param state fairkeel.RateLimit
---@param exchange fairkeel.Exchange
---@return integer? status
function M.request(state, exchange)
    local spec, address = state.spec, exchange:variable("binary_remote_addr")
    if state.exempt and ranges.contain(state.exempt, address) then
        return nil
    end
    local client = scope_of(state, exchange.route) .. address
    local first = exchange.charged == client and #state.rates + 1 or 1
    ---@type number?
    local wait_s = longest_wait(state, client, first)
    if wait_s == 0 then
        if spec.connections and not connect(state, exchange, client) then
            return refuse(state, exchange, spec.connections_status, 1)
        end
        wait_s = take(state, client, first)
    end
    if not wait_s then
        exchange:complain("clients", NO_ROOM)
        return refuse(state, exchange, UNAVAILABLE, 0)
    elseif wait_s > 0 then
        return refuse(state, exchange, spec.status, wait_s)
    end
    exchange.charged = client
    return nil
end

return M
