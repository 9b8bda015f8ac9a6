-- Reads the piece of a request that a key such as "header:X-User" names.
local decode = require("fairkeel.routing.path").decode

local VARIABLES = { ip = "remote_addr", host = "host", user = "remote_user" }
local PREFIXES = { header = "http_", cookie = "cookie_", query = "arg_" }

local M = {}

---@class fairkeel.KeySpec
---@field source "ip"|"host"|"path"|"user"|"header"|"cookie"|"query"
---@field name? string

---@class fairkeel.Key
---@field source string
---@field variable? string The nginx variable that holds it.

---@param spec fairkeel.KeySpec
---@return fairkeel.Key
function M.compile(spec)
    local source = spec.source
    local name = source == "header" and spec.name:gsub("-", "_") or spec.name
    local variable = VARIABLES[source] or PREFIXES[source] and PREFIXES[source] .. name
    if not variable and source ~= "path" then
        error(("unknown key %s; upgrade this proxy"):format(source), 0)
    end
    return { source = source, variable = variable }
end

---@param key fairkeel.Key
---@param variables table<string, string?>
---@param path string Normalised.
---@return string? value Nil if it is missing or empty.
function M.read(key, variables, path)
    if not key.variable then
        return path
    end
    local value = variables[key.variable]
    if not value or value == "" then
        return nil
    end
    return key.source == "query" and decode((value:gsub("+", " "))) or value
end

return M
