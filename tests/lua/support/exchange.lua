-- An exchange for filters to act on, with no nginx. Tests add the methods that only they need.
local Exchange = {}
Exchange.__index = Exchange

function Exchange.new(given)
    local self = setmetatable(given or {}, Exchange)
    self.host, self.path = self.host or "shop.test", self.path or "/"
    self.route = self.route or { host = self.host, path = "/", type = "Prefix", backend = "api" }
    self.backend, self.backends = self.route.backend, self.backends or {}
    self.request_headers, self.response_headers =
        self.request_headers or {}, self.response_headers or {}
    self.variables, self.complaints = self.variables or {}, {}
    return self
end

function Exchange:variable(name)
    local header = name:match("^http_(.*)")
    local usual = { host = self.host, request_uri = self.path, request_method = "GET" }
    return self.variables[name]
        or usual[name]
        or header and self.request_headers[header:gsub("_", "-")]
end

function Exchange:set_variable(name, value)
    self.variables[name] = value
end

function Exchange:scheme()
    return self.variables.scheme or "http"
end

function Exchange.request_id()
    return "id"
end

function Exchange:headers()
    return self.request_headers
end

function Exchange:set_header(name, lines)
    self.request_headers[name] = lines
end

function Exchange:status()
    return self.variables.status or 200
end

function Exchange:response_header(name)
    return self.response_headers[name]
end

function Exchange:set_response_header(name, lines)
    self.response_headers[name] = lines
end

function Exchange:add_response_header(name, line)
    local lines = self.response_headers[name] or {}
    lines = type(lines) == "table" and lines or { lines }
    table.insert(lines, line)
    self.response_headers[name] = lines
end

function Exchange:find_backend(name)
    return self.backends[name]
end

function Exchange:has_certificate()
    return self.certified == true
end

function Exchange:complain(subject, message)
    self.complaints[subject] = message
end

return Exchange
