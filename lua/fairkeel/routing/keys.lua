-- Reads the piece of a request that a key such as "header:X-User" names.
local json = require("cjson").new()
local decode = require("fairkeel.routing.path").decode

local VARIABLES = {
    ip = "remote_addr",
    host = "host",
    user = "remote_user",
    cookie = "http_cookie",
    query = "args",
}
-- Where a variable of a value is not simply nginx's: what tells the same requests apart.
local STAND_INS = {
    uri = {},
    escaped_request_uri = { variable = "request_uri" },
    best_http_host = { variable = "fairkeel_host" },
    scheme = { variable = "fairkeel_scheme", otherwise = "scheme" },
    request_id = { variable = "fairkeel_request_id", otherwise = "request_id" },
}
local SPACE = (" "):byte()

local M = {}

---@class fairkeel.KeySpec
---@field source "ip"|"host"|"path"|"user"|"header"|"cookie"|"query"|"value"
---@field name? string For "value", a fairkeel.ValueSpec in JSON.

---@class fairkeel.Key
---@field source? string
---@field variable? string The nginx variable that holds it.
---@field prefix? string What comes before it there, for a cookie or a query parameter.
---@field otherwise? string The variable to read if nginx.conf lacks the first.
---@field parts? (string|fairkeel.Key)[] For text with variables.

---@param part any
---@return string|fairkeel.Key
local function compile_part(part)
    if type(part) == "string" then
        return part
    elseif part.arg or part.cookie then
        return M.compile({
            source = part.arg and "query" or "cookie",
            name = part.arg or part.cookie,
        })
    end
    assert(part.var, "unknown kind of value; upgrade this proxy")
    return STAND_INS[part.var] or { variable = part.var }
end

---@param spec fairkeel.KeySpec
---@return fairkeel.Key
function M.compile(spec)
    local source = spec.source
    if source == "value" then
        local parts = json.decode(spec.name)
        for i, part in ipairs(parts) do
            parts[i] = compile_part(part)
        end
        return { source = source, parts = parts }
    end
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

---@param parts (string|fairkeel.Key)[]
---@param index integer
---@param variables table<string, string?>
---@param path string
---@return string text
---@return boolean has_value Whether any variable added to it.
local function join(parts, index, variables, path)
    local part = parts[index]
    if not part then
        return "", false
    end
    local rest, has_value = join(parts, index + 1, variables, path)
    if type(part) == "string" then
        return part .. rest, has_value
    end
    local value = M.read(part, variables, path)
    return (value or "") .. rest, has_value or value ~= nil
end

---@param key fairkeel.Key
---@param variables table<string, string?>
---@param path string Normalised.
---@return string? value Nil if it is missing or empty.
function M.read(key, variables, path)
    if key.parts then
        local text, has_value = join(key.parts, 1, variables, path)
        return has_value and text or nil
    elseif not key.variable then
        return path
    end
    local value = variables[key.variable] or key.otherwise and variables[key.otherwise]
    local is_query = key.source == "query"
    if value and key.prefix then
        value = M.item_of(value, is_query and "&" or ";", key.prefix)
    end
    if not value or value == "" then
        return nil
    end
    return is_query and decode((value:gsub("+", " "))) or value
end

return M
