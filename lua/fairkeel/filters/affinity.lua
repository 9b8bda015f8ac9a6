-- Keeps a client on one endpoint, by a cookie.
local Pin = require("fairkeel.balancer.pin")
local Sessions = require("fairkeel.balancer.sessions")
local encode = require("fairkeel.routing.path").encode
local item_of = require("fairkeel.routing.keys").item_of

local DASH = ("-"):byte()

---@class fairkeel.AffinitySpec
---@field cookie string
---@field balanced boolean
---@field path? string
---@field attributes string
---@field expires? integer
---@field secure? boolean
---@field change_on_failure boolean
---@field follow_canary boolean

---@class fairkeel.Affinity
---@field spec fairkeel.AffinitySpec
---@field prefix string
---@field tools fairkeel.FilterTools

---@class fairkeel.Exchange
---@field affinity? fairkeel.Affinity For the canary, if sessions are to stay on their side of it.
---@field cookies? string The client's, which later filters may replace.
---@field pinned? fairkeel.Attempts Those that the cookie is about.
---@field affinity_value? string The client's.

local M = {}

---@param spec fairkeel.AffinitySpec
---@param tools fairkeel.FilterTools
---@return fairkeel.Affinity
function M.compile(spec, tools)
    return { spec = spec, prefix = spec.cookie .. "=", tools = tools }
end

---A client may send several of one name, for several paths or domains.
---@param state fairkeel.Affinity
---@param exchange fairkeel.Exchange
---@param backend fairkeel.Backend
---@return string? value Of the cookie that was made for this backend.
function M.value_for(state, exchange, backend)
    local tag = Sessions.of(backend, state.tools.md5).tag
    local rest = item_of(exchange.cookies, ";", state.prefix .. tag)
    return rest and tag .. rest
end

---@param state fairkeel.Affinity
---@param exchange fairkeel.Exchange
function M.request(state, exchange)
    exchange.cookies = exchange:variable("http_cookie") or ""
    exchange.affinity = state.spec.follow_canary and state or nil
end

---@param state fairkeel.Affinity
---@param exchange fairkeel.Exchange
function M.attempt(state, exchange)
    local attempts = exchange.attempts --[[@as fairkeel.Attempts]]
    -- A visit to the canary must not cost the client its session on the main backend.
    if exchange.is_canary and not state.spec.follow_canary then
        return
    end
    -- Another backend's cookie will do, if this one lists the same address.
    local value = M.value_for(state, exchange, attempts.backend)
        or item_of(exchange.cookies, ";", state.prefix)
    attempts.pin = Pin.new(attempts.backend, value or "", state.tools, state.spec.balanced)
    exchange.pinned, exchange.affinity_value = attempts, value
end

-- Browsers compare with the path as they send it, and an attribute cannot hold a semicolon.
---@type table<fairkeel.Route, string>
local paths = setmetatable({}, { __mode = "k" })

---@param route fairkeel.Route
---@return string
local function path_of(route)
    if not paths[route] then
        local path = route.type == "Regex" and "/" or route.path:match("^([^;]*/)[^/]*;")
        paths[route] = encode(path or route.path, '[%c "#%%<>?`{}\128-\255]')
    end
    return paths[route]
end

---@param state fairkeel.Affinity
---@param exchange fairkeel.Exchange
---@param value string
local function set_cookie(state, exchange, value)
    local spec = state.spec
    local is_secure = spec.secure or spec.secure == nil and exchange:scheme() == "https"
    local line = ("%s%s; Path=%s%s%s%s; HttpOnly"):format(
        state.prefix,
        value,
        spec.path or path_of(exchange.route),
        spec.attributes,
        spec.expires and "; Expires=" .. state.tools.cookie_time(spec.expires) or "",
        is_secure and "; Secure" or ""
    )
    exchange:add_response_header("Set-Cookie", line)
end

---nginx's own 502 or 504 leaves the last attempt open, with no time for its headers.
---@param exchange fairkeel.Exchange
---@return boolean
local function is_unanswered(exchange)
    return exchange:status() >= 500
        and (exchange:variable("upstream_header_time") or "-"):byte(-1) == DASH
end

---@param state fairkeel.Affinity
---@param exchange fairkeel.Exchange
function M.response(state, exchange)
    local attempts = exchange.pinned
    if not attempts then
        return
    end
    local pin = attempts.pin --[[@as fairkeel.Pin]]
    local home, last = pin:home(), attempts.endpoint
    local served = last and not is_unanswered(exchange) and last or nil
    local has_failed = home and home ~= served and (home == last or attempts:has_failed(home))
    if has_failed and not state.spec.change_on_failure or not (has_failed or served) then
        return
    end
    local value = pin:value_for(served)
    if value ~= exchange.affinity_value then
        set_cookie(state, exchange, value)
    end
end

return M
