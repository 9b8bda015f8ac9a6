-- Answers preflights, and tells browsers which origins may read answers.
local header_map = require("fairkeel.filters.header_map")

local NO_CONTENT = 204

local M = {}

---@class fairkeel.Cors
---@field origins table<string, true> In lower case; a first label may be "*".
---@field has_wildcard boolean
---@field headers fairkeel.HeaderMap

---@class fairkeel.Exchange
---@field allowed_origin? string|false Noted before a later filter can replace the client's header.

---@param spec {origins: string[], headers: table[]}
---@return fairkeel.Cors
function M.compile(spec)
    local self = { origins = {}, has_wildcard = false, headers = header_map.compile(spec) }
    for _, origin in ipairs(spec.origins) do
        self.origins[origin] = true
        self.has_wildcard = self.has_wildcard or origin:find("://*.", 1, true) ~= nil
    end
    return self
end

---@param self fairkeel.Cors
---@param exchange fairkeel.Exchange
---@return string? origin For Access-Control-Allow-Origin.
local function allowed(self, exchange)
    -- Never the caller's own: with credentials, that would let any site act as the user.
    if self.origins["*"] then
        return "*"
    end
    local origin = exchange:variable("http_origin")
    local key = origin and origin:lower()
    if key and self.has_wildcard and not self.origins[key] then
        key = key:gsub("^([^/]*//)[%w_-]+%.", "%1*.")
    end
    return self.origins[key] and origin
end

---@param exchange fairkeel.Exchange
local function vary_by_origin(exchange)
    local lines = exchange:response_header("Vary")
    local list = type(lines) == "table" and table.concat(lines, ", ") or lines --[[@as string?]]
    if not list then
        exchange:set_response_header("Vary", "Origin")
    elseif not ("," .. list:lower() .. ","):find(",%s*origin%s*,") then
        exchange:set_response_header("Vary", list .. ", Origin")
    end
end

---@param self fairkeel.Cors
---@param exchange fairkeel.Exchange
---@return integer?
function M.request(self, exchange)
    exchange.allowed_origin = allowed(self, exchange) or false
    local is_preflight = exchange:variable("request_method") == "OPTIONS"
    return is_preflight and exchange.allowed_origin and NO_CONTENT or nil
end

---@param self fairkeel.Cors
---@param exchange fairkeel.Exchange
function M.response(self, exchange)
    -- Also for other origins, or a cache would give their answer to an allowed one.
    vary_by_origin(exchange)
    local origin = exchange.allowed_origin
    if origin == nil then -- An earlier filter has answered.
        origin = allowed(self, exchange)
    end
    if origin then
        exchange:set_response_header("Access-Control-Allow-Origin", origin)
        header_map.set_on_response(self.headers, exchange)
    end
end

return M
