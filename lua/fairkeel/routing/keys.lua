-- Reads the piece of a request that a key such as "header:X-User" names.
local decode = require("fairkeel.routing.path").decode

local VARIABLES = {
    ip = "remote_addr",
    host = "host",
    user = "remote_user",
    cookie = "http_cookie",
    query = "args",
}
local SPACE = (" "):byte()

local M = {}

---@class fairkeel.KeySpec
---@field source "ip"|"host"|"path"|"user"|"header"|"cookie"|"query"
---@field name? string

---@class fairkeel.Key
---@field source string
---@field variable? string The nginx variable that holds it.
---@field prefix? string What comes before it there, for a cookie or a query parameter.

---@param spec fairkeel.KeySpec
---@return fairkeel.Key
function M.compile(spec)
    local source = spec.source
    local variable = source == "header" and "http_" .. spec.name:gsub("-", "_") or VARIABLES[source]
    if not variable and source ~= "path" then
        error(("unknown key %s; upgrade this proxy"):format(source), 0)
    end
    local prefix = (source == "cookie" or source == "query") and spec.name .. "=" or nil
    return { source = source, variable = variable, prefix = prefix }
end

---Not nginx's own variables for these, which `fairkeel explain` could not ask.
---@param list string
---@param separator string
---@param prefix string
---@return string? value Of the first item that has the prefix.
function M.item_of(list, separator, prefix)
    local first = 1
    while first <= #list do
        local after = list:find(separator, first, true) or #list + 1
        while list:byte(first) == SPACE do
            first = first + 1
        end
        if list:sub(first, first + #prefix - 1) == prefix then
            return list:sub(first + #prefix, after - 1)
        end
        first = after + 1
    end
    return nil
end

---@param key fairkeel.Key
---@param variables table<string, string?>
---@param path string Normalised.
---@return string? value Nil if it is missing or empty.
function M.read(key, variables, path)
    if not key.variable then
        return path
    end
    local value, is_query = variables[key.variable], key.source == "query"
    if value and key.prefix then
        value = M.item_of(value, is_query and "&" or ";", key.prefix)
    end
    if not value or value == "" then
        return nil
    end
    return is_query and decode((value:gsub("+", " "))) or value
end

return M
