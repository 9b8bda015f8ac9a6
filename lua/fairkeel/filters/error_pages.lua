-- Which answers are replaced, and what the backend with the pages is told. It has no hooks, since
-- it applies however early a request ends: edge/errors.lua does the replacing.
local value = require("fairkeel.filters.value")

-- They tell a client what to do about the status, or whether it may read the answer.
local CARRIED = {
    "WWW-Authenticate",
    "Retry-After",
    "Allow",
    "Strict-Transport-Security",
    "Access-Control-Allow-Origin",
    "Access-Control-Allow-Credentials",
    "Access-Control-Expose-Headers",
    "X-Fairkeel-Flow-Schema",
    "X-Fairkeel-Priority-Level",
    "X-Fairkeel-Refusal",
}

---@class fairkeel.ErrorPages: fairkeel.FilterKind
---@field backend? string
---@field private statuses table<integer, true>
---@field private headers {name: string, value: fairkeel.Value}[]
local ErrorPages = {}
ErrorPages.__index = ErrorPages

---@param spec {statuses: integer[], backend?: string, headers?: {name: string, value: any}[]}
---@return fairkeel.ErrorPages
function ErrorPages.compile(spec)
    local statuses, headers = {}, {}
    for _, status in ipairs(spec.statuses) do
        statuses[status] = true
    end
    for i, header in ipairs(spec.headers or {}) do
        headers[i] = { name = header.name, value = value.compile(header.value) }
    end
    local self = { backend = spec.backend, statuses = statuses, headers = headers }
    return setmetatable(self, ErrorPages)
end

---A gRPC client could make nothing of a page.
---@param exchange fairkeel.Exchange
---@param status integer
---@return boolean
function ErrorPages:covers(exchange, status)
    return self.statuses[status] == true
        and (exchange:variable("content_type") or ""):sub(1, 16) ~= "application/grpc"
end

---Sets the headers of the request for a page.
---@param exchange fairkeel.Exchange
---@param status integer
function ErrorPages:describe(exchange, status)
    local lines = {
        { "X-Code", tostring(status) },
        { "X-Format", exchange:variable("http_accept") or "" },
        { "X-Original-URI", exchange:variable("request_uri") },
    }
    -- All are rendered before any is set, as one may read another.
    for _, header in ipairs(self.headers) do
        lines[#lines + 1] = { header.name, value.render(header.value, exchange) }
    end
    for _, line in ipairs(lines) do
        exchange:set_header(line[1]:lower(), line[2] ~= "" and line[2] or nil, line[1])
    end
end

---@param exchange fairkeel.Exchange
---@return table<string, string|string[]> headers Those of the answer that its page is to keep.
function ErrorPages.carried(exchange)
    local headers = {}
    for _, name in ipairs(CARRIED) do
        headers[name] = exchange:response_header(name)
    end
    return headers
end

---@param exchange fairkeel.Exchange
---@param headers table<string, string|string[]> From `carried`.
function ErrorPages.restore(exchange, headers)
    for name, lines in pairs(headers) do
        exchange:set_response_header(name, lines)
    end
    if (headers["Access-Control-Allow-Origin"] or "*") ~= "*" then
        exchange:add_response_header("Vary", "Origin")
    end
end

return ErrorPages
