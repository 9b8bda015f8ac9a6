-- Sends some of a route's requests to another backend.
local affinity = require("fairkeel.filters.affinity")
local item_of = require("fairkeel.routing.keys").item_of

---@type table<string, boolean>
local WISHES = { always = true, never = false }

---@class fairkeel.CanarySpec
---@field backend string
---@field header? string
---@field value? string
---@field pattern? string
---@field cookie? string
---@field weight integer
---@field total integer

---@class fairkeel.Canary
---@field spec fairkeel.CanarySpec
---@field variable? string
---@field prefix? string
---@field tools fairkeel.FilterTools

---@class fairkeel.Exchange
---@field is_canary? boolean

local M = {}

---@param spec fairkeel.CanarySpec
---@param tools fairkeel.FilterTools
---@return fairkeel.Canary
function M.compile(spec, tools)
    local fault = spec.pattern and tools.regex.check(spec.pattern)
    if fault then
        error("headerPattern: " .. fault, 0)
    end
    return {
        spec = spec,
        variable = spec.header and "http_" .. spec.header:gsub("-", "_"),
        prefix = spec.cookie and spec.cookie .. "=",
        tools = tools,
    }
end

---Each rule says whether the request is the canary's, or nil to leave that to the next.
---@alias fairkeel.CanaryRule fun(_: fairkeel.Canary, _: fairkeel.Exchange): boolean?

---@type fairkeel.CanaryRule
local function by_session(state, exchange)
    local sticky = exchange.affinity
    if not sticky then
        return nil
    end
    local main = exchange:find_backend(exchange.route.backend)
    if main and affinity.value_for(sticky, exchange, main) then
        return false
    end
    local canary = exchange:find_backend(state.spec.backend)
    return canary and affinity.value_for(sticky, exchange, canary) and true
end

---@type fairkeel.CanaryRule
local function by_header(state, exchange)
    local spec, given = state.spec, state.variable and exchange:variable(state.variable)
    if not given then
        return nil
    elseif spec.value then
        return given == spec.value or nil
    elseif spec.pattern then
        return state.tools.regex.test(given, spec.pattern) or nil
    end
    return WISHES[given]
end

---@type fairkeel.CanaryRule
local function by_cookie(state, exchange)
    local cookies = state.prefix and exchange:variable("http_cookie")
    return cookies and WISHES[item_of(cookies, ";", state.prefix)]
end

---@type fairkeel.CanaryRule
local function by_weight(state)
    return state.tools.random(state.spec.total) <= state.spec.weight
end

local RULES = { by_session, by_header, by_cookie, by_weight }

---@param state fairkeel.Canary
---@param exchange fairkeel.Exchange
---@param index integer
---@return boolean
local function is_chosen(state, exchange, index)
    local verdict = RULES[index](state, exchange)
    if verdict == nil then
        return is_chosen(state, exchange, index + 1)
    end
    return verdict
end

---@param state fairkeel.Canary
---@param exchange fairkeel.Exchange
function M.request(state, exchange)
    local canary = exchange:find_backend(state.spec.backend)
    if canary and canary.picker and is_chosen(state, exchange, 1) then
        exchange.backend, exchange.is_canary = canary.name, true
    end
end

return M
