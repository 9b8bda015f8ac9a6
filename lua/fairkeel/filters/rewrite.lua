-- Replaces the path that the backend gets. Patterns see the normalised path, and their groups are
-- cut from the client's own spelling of it.
local literal = require("fairkeel.routing.literal")
local paths = require("fairkeel.routing.path")
local value = require("fairkeel.filters.value")

local byte, find, sub = string.byte, string.find, string.sub

local BAD_REQUEST, UNAVAILABLE = 400, 503
local SLASH = byte("/")
local NOT_IN_PATH = "[^%w._~!$&'()*+,;=:@/%%-]"
local NOT_IN_QUERY = "[^%w._~!$&'()*+,;=:@/?%%%[%]-]"
local NOT_IN_PARAMETER = "[^%w._~!$'()*,:@/%%-]"

local M = {}

---@class fairkeel.RewriteSpec
---@field path fairkeel.ValueSpec
---@field query? fairkeel.ValueSpec
---@field keeps_query boolean
---@field pattern? string
---@field groups integer[] Those that it uses.

---@class fairkeel.Rewrite
---@field path fairkeel.Value
---@field query fairkeel.Value
---@field keeps_query boolean
---@field pattern? string
---@field groups integer[]
---@field regex fairkeel.Regex

---@param target string
---@return string path
---@return string query
local function split(target)
    local at = find(target, "?", 1, true) or #target + 1
    return sub(target, 1, at - 1), sub(target, at + 1)
end

---Keeps the escapes that are there. A stray "%" could form one with whatever follows it.
---@param text string
---@param class string
---@return string
local function escape(text, class)
    if find(text, "%", 1, true) then
        text = text:gsub("%%(%x?%x?)", function(hex)
            return #hex < 2 and "%25" .. hex or nil
        end)
    end
    return paths.encode(text, class)
end

---@param text string
---@param part table
---@return string
local function for_path(text, part)
    if part.group then
        return text
    elseif part.var == "request_uri" then
        return (split(text))
    end
    return escape(text, NOT_IN_PATH)
end

---@param text string
---@param part table
---@return string
local function for_query(text, part)
    return escape(text, (part.arg or part.var == "args") and NOT_IN_QUERY or NOT_IN_PARAMETER)
end

---@param spec fairkeel.RewriteSpec
---@param tools fairkeel.FilterTools
---@return fairkeel.Rewrite
function M.compile(spec, tools)
    local pattern = spec.pattern and literal.as_anchored(spec.pattern)
    local fault = pattern and (tools.regex.check(spec.pattern) or tools.regex.check(pattern))
    if fault then
        error(fault, 0)
    end
    return {
        path = value.compile(spec.path, for_path),
        query = value.compile(spec.query or {}, for_query),
        keeps_query = spec.keeps_query,
        pattern = pattern,
        groups = spec.groups,
        regex = tools.regex,
    }
end

---@param exchange fairkeel.Exchange
---@return string raw The path that was routed on, with its escapes.
---@return string query
local function original(exchange)
    if exchange.target == "" then -- After an internal redirect, nginx has only the decoded one.
        return paths.encode(exchange.path, "[^%w._~/-]"), exchange:variable("args") or ""
    end
    local raw, query = split(exchange.target or exchange:variable("request_uri"))
    return raw == "" and "/" or raw, query
end

---@param self fairkeel.Rewrite
---@param pattern string One that matches, so the only error is a group that it lacks.
---@param path string
---@param raw string
---@param index integer
---@param groups string[]
---@return string[]
local function capture(self, pattern, path, raw, index, groups)
    local group = self.groups[index]
    if not group then
        return groups
    end
    local first, last = self.regex.locate(path, pattern, group)
    if first and last then
        groups[group] = #raw == #path and sub(raw, first, last) or paths.spelling(raw, first, last)
    end
    return capture(self, pattern, path, raw, index + 1, groups)
end

---@param self fairkeel.Rewrite
---@param exchange fairkeel.Exchange
---@return integer?
function M.request(self, exchange)
    local route, pattern = exchange.route, self.pattern
    if pattern then
        local first, _, err = self.regex.locate(exchange.path, pattern, 0)
        if err then
            local subject = "route " .. route.host .. route.path
            exchange:complain(subject, "rewrite: its pattern gave up on a request: " .. err)
            return UNAVAILABLE
        elseif not first then
            return nil
        end
    elseif route.type == "Regex" then
        pattern = route.path
    end
    local raw, kept = original(exchange)
    local groups = pattern and capture(self, pattern, exchange.path, raw, 1, {})
    local path = value.render(self.path, exchange, groups)
    path = byte(path) == SLASH and path or "/" .. path
    if paths.has_dot_segment(path) then
        return BAD_REQUEST
    end
    local query = value.render(self.query, exchange, groups)
    if self.keeps_query and kept ~= "" then
        query = query == "" and kept or query .. "&" .. kept
    end
    exchange.target = query == "" and path or path .. "?" .. query
    return nil
end

return M
