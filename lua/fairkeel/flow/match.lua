-- Whether a request meets one entry of a flow schema's `match`.
local ranges = require("fairkeel.routing.ranges")

local SLASH = ("/"):byte()

local M = {}

---What rules see of a request.
---@class fairkeel.Request
---@field variables table<string, string?> As nginx names them.
---@field host string
---@field path string Normalised.
---@field header_lines fun(name: string): string? All of a header's lines, joined by commas.

---@class fairkeel.Regex
---@field check fun(pattern: string): string? What is wrong with it.
---@field test fun(text: string, pattern: string): boolean
---@field group fun(text: string, pattern: string): string? The first.

---@class fairkeel.HeaderSpec
---@field name string
---@field equals? string[]
---@field contains? string[]
---@field regex? string
---@field present? boolean

---@class fairkeel.EntrySpec
---@field methods? string[]
---@field hosts? string[]
---@field prefixes? string[]
---@field path_regex? string
---@field ranges? fairkeel.RangeSpec[]
---@field headers? fairkeel.HeaderSpec[]
---@field ["not"]? fairkeel.EntrySpec

---@alias fairkeel.Test fun(request: fairkeel.Request): any

---@param list string[]
---@return table<string, true>
local function set_of(list)
    local set = {}
    for _, item in ipairs(list) do
        set[item] = true
    end
    return set
end

---@param list string Members between commas.
---@param wanted table<string, true>
---@return boolean
local function has_member(list, wanted)
    for member in list:gmatch("[^,]+") do
        local first, last = member:find("%S"), member:match("^.*()%S")
        if first and wanted[member:sub(first, last)] then
            return true
        end
    end
    return false
end

---@param spec fairkeel.HeaderSpec
---@param regex fairkeel.Regex
---@return fairkeel.Test
local function header_test(spec, regex)
    local variable = "http_" .. spec.name:gsub("-", "_")
    local wanted = set_of(spec.equals or spec.contains or {})
    return function(request)
        local value = request.variables[variable]
        if spec.present ~= nil or not value then
            return (value ~= nil) == spec.present
        elseif spec.contains then
            return has_member(request.header_lines(spec.name) or "", wanted)
        end
        return spec.regex and regex.test(value, spec.regex) or wanted[value]
    end
end

---@param hosts string[]
---@return fairkeel.Test
local function host_test(hosts)
    local wanted = set_of(hosts)
    return function(request)
        local host = request.host
        local dot = host:find(".", 1, true)
        return wanted[host] or dot and dot > 1 and wanted["*" .. host:sub(dot)]
    end
end

---@param prefixes string[]
---@param path string
---@param index integer
---@return boolean
local function has_prefix(prefixes, path, index)
    local prefix = prefixes[index]
    if not prefix then
        return false
    elseif (path:byte(#prefix + 1) or SLASH) == SLASH and path:sub(1, #prefix) == prefix then
        return true
    end
    return has_prefix(prefixes, path, index + 1)
end

---@param pattern? string
---@param regex fairkeel.Regex
function M.require_valid(pattern, regex)
    local fault = pattern and regex.check(pattern)
    if fault then
        error(fault, 0)
    end
end

---@param tests fairkeel.Test[]
---@param request fairkeel.Request
---@param index integer
---@return any
local function passes_all(tests, request, index)
    local test = tests[index]
    return not test or test(request) and passes_all(tests, request, index + 1)
end

---Raises if a regular expression does not compile.
---@param entry fairkeel.EntrySpec
---@param regex fairkeel.Regex
---@return fairkeel.Test
function M.compile(entry, regex)
    local tests, methods = {}, entry.methods and set_of(entry.methods)
    local sources, excluded = entry.ranges and ranges.compile(entry.ranges), entry["not"]
    local function add(is_given, test)
        tests[#tests + 1] = is_given and test or nil
    end
    add(methods, function(request)
        return methods and methods[request.variables.request_method]
    end)
    add(entry.hosts, host_test(entry.hosts or {}))
    add(entry.prefixes, function(request)
        return has_prefix(entry.prefixes, request.path, 1)
    end)
    add(sources, function(request)
        return sources and ranges.contain(sources, request.variables.binary_remote_addr)
    end)
    for _, header in ipairs(entry.headers or {}) do
        M.require_valid(header.regex, regex)
        add(true, header_test(header, regex))
    end
    M.require_valid(entry.path_regex, regex)
    add(entry.path_regex, function(request)
        return regex.test(request.path, entry.path_regex)
    end)
    local exclusion = excluded and M.compile(excluded, regex)
    add(exclusion, function(request)
        return not (exclusion and exclusion(request))
    end)
    return function(request)
        return passes_all(tests, request, 1)
    end
end

return M
