-- A request as its route's filters see it. A route without filters makes none.
local lrucache = require("resty.lrucache")
local new_table = require("table.new")
local variable = require("fairkeel.edge.platform").variable

local FIELDS = 16
local MOST_HEADER_NAMES = 1024

local header_variables = assert(lrucache.new(MOST_HEADER_NAMES))

---Remembered, since LuaJIT cannot compile gsub.
---@param header string In lower case.
---@return string name
local function variable_of(header)
    local name = header_variables:get(header)
    if not name then
        name = "http_" .. header:gsub("-", "_")
        header_variables:set(header, name)
    end
    return name
end

---Filters keep what they need between hooks in fields of their own.
---@class fairkeel.Exchange
---@field route fairkeel.Route
---@field host string
---@field path string Normalised, and as it was routed on.
---@field target? string What the backend gets in place of the client's path and query.
---@field forward? string What `target` was before any filter.
---@field backend? string The name of the one that is to serve it.
---@field attempts? fairkeel.Attempts
---@field is_refused? boolean It has not passed every filter.
---@field has_upstream_host? boolean
---@field lacks? string A variable that a filter could not set.
---@field private worker fairkeel.Worker
---@field private replaced? table<string, string|string[]|false> The client's own headers.
local Exchange = {}
Exchange.__index = Exchange

---@param worker fairkeel.Worker
---@param route fairkeel.Route
---@param host string
---@param path string
---@param target? string
---@return fairkeel.Exchange
function Exchange.new(worker, route, host, path, target)
    local self = setmetatable(new_table(0, FIELDS), Exchange)
    self.worker, self.route, self.host, self.path = worker, route, host, path
    self.forward, self.target, self.backend = target, target, route.backend
    return self
end

---Whether the filters that it has passed are still the ones to pass.
---@param route fairkeel.Route
---@param path string
---@return boolean
function Exchange:stands_for(route, path)
    local old = self.route
    return route.chain == old.chain
        and route.backend == old.backend
        and route.path == old.path
        and path == self.path
end

---@param name string
---@return any
function Exchange.variable(_, name)
    return (variable(name))
end

---@param name string If nginx.conf does not declare it, the request gets 503.
---@param value string
function Exchange:set_variable(name, value)
    if variable(name) then
        ngx.var[name] = value
    else
        self.lacks = name
    end
end

---@return string scheme As the client used it, which a trusted proxy may have told.
function Exchange.scheme(_)
    return (variable("fairkeel_scheme") or variable("scheme"))
end

---@return string
function Exchange.request_id(_)
    return (variable("fairkeel_request_id") or variable("request_id"))
end

---@return table<string, string|string[]> headers The request's, by their names in lower case.
function Exchange.headers(_)
    return (ngx.req.get_headers(0))
end

---Replaces every line of a request's header.
---@param name string In lower case.
---@param lines? string|string[] Nil removes it.
---@param spelling? string How the backend sees the name.
function Exchange:set_header(name, lines, spelling)
    self.replaced = self.replaced or {}
    if self.replaced[name] == nil then
        local is_there = variable(variable_of(name))
        self.replaced[name] = is_there and self:headers()[name] or false
    end
    ngx.req.set_header(spelling or name, lines)
end

function Exchange:restore_host()
    if self.has_upstream_host then
        self:set_variable("fairkeel_upstream_host", variable("fairkeel_host"))
    end
end

---Puts the request back as the client sent it, for other filters to pass.
function Exchange:undo()
    self.route.chain:run("finish", self)
    for name, lines in pairs(self.replaced or {}) do
        ngx.req.set_header(name, lines or nil)
    end
    if self.target then
        ngx.var.fairkeel_uri = ""
    end
    self:restore_host()
end

---@return integer
function Exchange.status(_)
    return ngx.status
end

---@param name string
---@return string|string[]|nil
function Exchange.response_header(_, name)
    return ngx.header[name]
end

---@param name string
---@param lines? string|string[] Nil removes it.
function Exchange.set_response_header(_, name, lines)
    ngx.header[name] = lines
end

---@param name string
---@param line string
function Exchange.add_response_header(_, name, line)
    local present = ngx.header[name]
    local lines = type(present) == "table" and present or { present } ---@type any[]
    lines[#lines + 1] = line
    ngx.header[name] = lines
end

---@param name string
---@return fairkeel.Backend?
function Exchange:find_backend(name)
    return self.worker.catalog.backends[name]
end

---@return boolean has Whether this proxy could serve the host over TLS, by a certificate for it.
function Exchange:has_certificate()
    local tls, host = self.worker.catalog.tls, self.host
    local wildcard = "*" .. host:sub(host:find(".", 1, true) or 1)
    return self.worker.options.serves_tls
            and tls
            and (tls.hosts[host] or tls.hosts[wildcard]) ~= nil
        or false
end

---Shows a fault in the log and in /status, for a minute.
---@param subject string
---@param message string
function Exchange:complain(subject, message)
    self.worker.faults:note_fault(subject, message)
end

return Exchange
