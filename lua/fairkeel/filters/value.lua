-- Text with variables in it, which the control plane has cut into parts. It is only ever data.
local encode = require("fairkeel.routing.path").encode
local keys = require("fairkeel.routing.keys")

local M = {}

---Literal text, a variable, a query parameter, a cookie, or a regular expression's group.
---@alias fairkeel.ValuePart string|{var: string}|{arg: string}|{cookie: string}|{group: integer}

---@alias fairkeel.ValueSpec fairkeel.ValuePart[]

---@alias fairkeel.Value (fun(exchange: fairkeel.Exchange, groups?: string[]): string?)[]

---@param text string
---@return string component For a query's value.
local function escape_component(text)
    return encode(text, "[^%w._~-]")
end

---@param exchange fairkeel.Exchange
---@return string? port The one in the client's Host.
local function request_port(exchange)
    return ((exchange:variable("fairkeel_host") or ""):match(":(%d+)$"))
end

---Those that are not simply nginx's.
---@type table<string, fun(exchange: fairkeel.Exchange): string?>
local DERIVED = {
    scheme = function(exchange)
        return exchange:scheme()
    end,
    escaped_request_uri = function(exchange)
        return escape_component(exchange:variable("request_uri"))
    end,
    best_http_host = function(exchange)
        return exchange:variable("fairkeel_host")
    end,
    server_port = function(exchange)
        return exchange:variable("fairkeel_port") or exchange:variable("server_port")
    end,
    request_port = request_port,
    is_request_port = function(exchange)
        return request_port(exchange) and ":"
    end,
    request_id = function(exchange)
        return exchange:request_id()
    end,
    -- Decoded, so it may hold a line break.
    uri = function(exchange)
        return encode(exchange.path, "[%c%%?# ]")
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
---@param escape? fun(text: string, part: table): string For what comes from the request.
---@return fairkeel.Value
function M.compile(spec, escape)
    local value = {}
    for i, part in ipairs(spec) do
        local read = compile_part(part)
        value[i] = read
        if escape and type(part) == "table" then
            value[i] = function(exchange, groups)
                return escape(read(exchange, groups) or "", part)
            end
        end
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
