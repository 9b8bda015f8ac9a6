-- Text with variables in it, which the control plane has cut into parts. It is only ever data.
local keys = require("fairkeel.routing.keys")

local M = {}

---Literal text, a variable, a query parameter, a cookie, or a regular expression's group.
---@alias fairkeel.ValueSpec (string|{var: string}|{arg: string}|{cookie: string}|{group: integer})[]

---@alias fairkeel.Value (fun(exchange: fairkeel.Exchange, groups?: string[]): string?)[]

---@param char string
---@return string
local function escape(char)
    return ("%%%02X"):format(char:byte())
end

---@param text string
---@return string component For a query's value.
function M.escape_component(text)
    return (text:gsub("[^%w._~-]", escape))
end

---Those that are not simply nginx's.
---@type table<string, fun(exchange: fairkeel.Exchange): string?>
local DERIVED = {
    scheme = function(exchange)
        return exchange:scheme()
    end,
    escaped_request_uri = function(exchange)
        return M.escape_component(exchange:variable("request_uri"))
    end,
    best_http_host = function(exchange)
        return exchange:variable("fairkeel_host")
    end,
    request_id = function(exchange)
        return exchange:request_id()
    end,
    -- Decoded, so it may hold a line break.
    uri = function(exchange)
        return (exchange.path:gsub("[%c%%?# ]", escape))
    end,
}

---@param part any
---@return fun(exchange: fairkeel.Exchange, groups?: string[]): string?
local function compile_part(part)
    if type(part) == "string" then
        return function()
            return part
        end
    elseif part.group then
        return function(_, groups)
            return groups and groups[part.group]
        end
    elseif part.arg or part.cookie then
        local list, separator = part.arg and "args" or "http_cookie", part.arg and "&" or ";"
        local prefix = (part.arg or part.cookie) .. "="
        return function(exchange)
            return keys.item_of(exchange:variable(list) or "", separator, prefix)
        end
    end
    assert(part.var, "unknown kind of value; upgrade this proxy")
    return DERIVED[part.var]
        or function(exchange)
            return exchange:variable(part.var)
        end
end

---@param spec fairkeel.ValueSpec
---@return fairkeel.Value
function M.compile(spec)
    local value = {}
    for i, part in ipairs(spec) do
        value[i] = compile_part(part)
    end
    return value
end

---@param value fairkeel.Value
---@param exchange fairkeel.Exchange
---@param groups? string[]
---@param index integer
---@return string
local function render(value, exchange, groups, index)
    local part = value[index]
    if not part then
        return ""
    end
    return (part(exchange, groups) or "") .. render(value, exchange, groups, index + 1)
end

---@param value fairkeel.Value
---@param exchange fairkeel.Exchange
---@param groups? string[]
---@return string text What is missing stands as nothing. It has no line break.
function M.render(value, exchange, groups)
    return render(value, exchange, groups, 1)
end

return M
