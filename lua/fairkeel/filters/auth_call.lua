-- What an authentication service is asked, and which server may be asked it.
local paths = require("fairkeel.routing.path")
local value = require("fairkeel.filters.value")

local PORTS = { http = 80, https = 443 }
local MOST_HOPS = 8
local NEXT_HOPS = {}
for hops = 1, MOST_HOPS do
    NEXT_HOPS[tostring(hops)] = hops + 1
end

-- The client's connection and body, and what it might claim about its request.
local WITHHELD = {
    "connection",
    "content-length",
    "expect",
    "http2-settings",
    "keep-alive",
    "proxy-connection",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
    "forwarded",
    "proxy",
    "x-forwarded-method",
    "x-forwarded-port",
    "x-forwarded-proto",
    "x-forwarded-scheme",
    "x-forwarded-uri",
}
local NEEDS_LENGTH = { POST = "0", PUT = "0", PATCH = "0" }

local M = {}

---@class fairkeel.AuthUrlSpec
---@field origin string For messages.
---@field scheme? string By default, the request's.
---@field host? string
---@field hostPrefix? string In place of `host`: what goes before the request's own.
---@field port? integer
---@field target fairkeel.ValueSpec

---@class fairkeel.AuthService
---@field url fairkeel.AuthUrlSpec
---@field target fairkeel.Value
---@field is_fixed boolean The target has no variable.
---@field method string
---@field timeout_s number
---@field headers table<string, fairkeel.Value>

---@class fairkeel.AuthCall
---@field has_tls boolean
---@field host string
---@field name string What to look up.
---@field port integer
---@field method string
---@field timeout_s number
---@field text string The whole request.

---@param spec fairkeel.ExternalAuthSpec
---@return fairkeel.AuthService
function M.compile(spec)
    local headers, target = {}, spec.url.target
    headers["x-auth-request-redirect"] = spec.requestRedirect
        and value.compile(spec.requestRedirect)
    for _, header in ipairs(spec.headers) do
        headers[header.name:lower()] = value.compile(header.value)
    end
    return {
        url = spec.url,
        target = value.compile(target),
        is_fixed = #target == 1 and type(target[1]) == "string",
        method = spec.method,
        timeout_s = spec.timeout,
        headers = headers,
    }
end

---@param exchange fairkeel.Exchange
---@return boolean is_vouched_for Whether the route names the request's host, or its domain.
function M.has_own_host(exchange)
    local declared, host = exchange.route.host, exchange.host
    if declared:sub(1, 1) ~= "*" then
        return declared ~= "" and declared == host
    end
    return host:match("^[%w_-]+(%..*)") == declared:sub(2)
end

---@param service fairkeel.AuthService
---@param exchange fairkeel.Exchange
---@return string? target Nil if the client's text would lead out of the path that was meant.
function M.target(service, exchange)
    local target = value.render(service.target, exchange)
    if service.is_fixed then
        return target
    end
    target = paths.encode(target:sub(1, 1) == "/" and target or "/" .. target, "[%c #\128-\255]")
    local path, resolved = paths.normalise(target)
    return path and not resolved and target or nil
end

---nginx lets `a.test:1@b.test` pass for `a.test`, and the service would read `b.test` from it.
---@param authority string
---@return boolean
local function is_plain(authority)
    local host = authority:gsub(":%d*$", "")
    return (host:find("^[%w._-]+$") or host:find("^%[[%x:.]+%]$")) ~= nil
end

---@param headers table<string, string|string[]>
---@param exchange fairkeel.Exchange
---@param authority string
local function describe(headers, exchange, authority)
    local scheme, client = exchange:scheme(), exchange:variable("remote_addr")
    -- The service judges what the backend would get, which has no dot segments.
    local uri = exchange.target ~= "" and exchange.target or exchange:variable("request_uri")
    headers["x-original-url"] = scheme .. "://" .. authority .. uri
    headers["x-original-uri"], headers["x-auth-request-redirect"] = uri, uri
    headers["x-original-method"] = exchange:variable("request_method")
    headers["x-scheme"], headers["x-forwarded-host"] = scheme, authority
    headers["x-real-ip"] = client
    headers["x-forwarded-for"] = exchange:variable("fairkeel_forwarded_for") or client
    headers["x-request-id"] = exchange:request_id()
    -- Services that serve several kinds of proxy tell by this which headers to read.
    headers["x-sent-from"] = "nginx-ingress-controller"
end

---@param start string
---@param host string
---@param headers table<string, string|string[]>
---@return string
local function spell(start, host, headers)
    local lines = { start, "host: " .. host }
    for name, given in pairs(headers) do
        for _, line in ipairs(type(given) == "table" and given or { given }) do
            lines[#lines + 1] = name ~= "host" and line ~= "" and name .. ": " .. line or nil
        end
    end
    return table.concat(lines, "\r\n") .. "\r\n\r\n"
end

---@param service fairkeel.AuthService
---@param exchange fairkeel.Exchange
---@param target string
---@return fairkeel.AuthCall? call
---@return "host"|"loop"|nil obstacle
function M.build(service, exchange, target)
    local url, authority = service.url, exchange:variable("fairkeel_host")
    local hops = NEXT_HOPS[exchange:variable("http_x_fairkeel_hops") or ""] or 1
    if not is_plain(authority) then
        return nil, "host"
    elseif hops > MOST_HOPS then
        return nil, "loop"
    end
    local headers, host = {}, url.host or url.hostPrefix .. exchange.host
    for name, lines in pairs(exchange:headers()) do
        headers[name] = not name:find("_", 1, true) and lines or nil
    end
    for _, name in ipairs(WITHHELD) do
        headers[name] = nil
    end
    describe(headers, exchange, authority)
    headers["x-fairkeel-hops"], headers.host = tostring(hops), ""
    headers["content-length"] = NEEDS_LENGTH[service.method]
    for name, given in pairs(service.headers) do
        headers[name] = value.render(given, exchange)
    end
    local scheme = url.scheme or exchange:scheme()
    local start = service.method .. " " .. target .. " HTTP/1.1"
    return {
        has_tls = scheme == "https",
        host = host,
        -- A request's host is whole; the search list could make another server's name of it.
        name = url.host or host .. ".",
        port = url.port or PORTS[scheme],
        method = service.method,
        timeout_s = service.timeout_s,
        text = spell(start, headers.host ~= "" and headers.host or host, headers),
    }
end

return M
