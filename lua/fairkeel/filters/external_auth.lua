-- Asks another service whether a request may pass, and who is behind it.
local Cache = require("fairkeel.filters.auth_cache")
local calls = require("fairkeel.filters.auth_call")
local value = require("fairkeel.filters.value")

local FOUND, BAD_REQUEST, UNAUTHORIZED, FORBIDDEN = 302, 400, 401, 403
local FAILED, CLOSED = 500, 503
-- Those on which nginx's add_header acts.
local TAKES_COOKIES = {}
for _, status in ipairs({ 200, 201, 204, 206, 301, 302, 303, 304, 307, 308 }) do
    TAKES_COOKIES[status] = true
end
local NO_HOST = "$host in the url needs a route with a host, or clients could choose the server"
local LOOP = "the call keeps coming back here; give its path a route without externalAuth"

local M = {}

---@class fairkeel.Exchange
---@field auth_cookies? string[]

---@class fairkeel.ExternalAuthSpec
---@field url fairkeel.AuthUrlSpec
---@field method string
---@field timeout number
---@field headers {name: string, value: fairkeel.ValueSpec}[] For the call.
---@field requestRedirect? fairkeel.ValueSpec
---@field responseHeaders string[]
---@field alwaysSetCookie boolean
---@field signIn? fairkeel.ValueSpec
---@field cache? fairkeel.AuthCacheSpec

---@class fairkeel.ExternalAuth
---@field spec fairkeel.ExternalAuthSpec
---@field service fairkeel.AuthService
---@field client fairkeel.AuthClient
---@field names string[] `responseHeaders`, in lower case.
---@field sign_in? fairkeel.Value
---@field cache? fairkeel.AuthCache

---@param spec fairkeel.ExternalAuthSpec
---@param tools fairkeel.FilterTools
---@return fairkeel.ExternalAuth
function M.compile(spec, tools)
    local names, client = {}, tools.auth_client
    for i, spelling in ipairs(spec.responseHeaders) do
        names[i] = spelling:lower()
    end
    return {
        spec = spec,
        service = calls.compile(spec),
        client = client,
        names = names,
        sign_in = spec.signIn and value.compile(spec.signIn),
        cache = spec.cache
            and tools.clients
            and Cache.new(spec.cache, tools.clients, client.digest),
    }
end

---@param auth fairkeel.ExternalAuth
---@param exchange fairkeel.Exchange
---@param message? string Nothing in it is the client's.
local function complain(auth, exchange, message)
    local route = exchange.route
    local subject = "externalAuth " .. route.host .. route.path
    exchange:complain(subject, auth.spec.url.origin .. ": " .. tostring(message))
end

---@param auth fairkeel.ExternalAuth
---@param reply fairkeel.AuthReply
---@return fairkeel.AuthVerdict?
local function verdict_of(auth, reply)
    local status, values = reply.status, {}
    if status == UNAUTHORIZED then
        values = reply.headers["www-authenticate"] or values
    elseif status >= 200 and status < 300 then
        for i, name in ipairs(auth.names) do
            values[i] = table.concat(reply.headers[name] or {}, ", ")
        end
    elseif status ~= FORBIDDEN then
        return nil
    end
    return { status = status, values = values }
end

---@param auth fairkeel.ExternalAuth
---@param exchange fairkeel.Exchange
---@param target string
---@param key? string Under which to keep the verdict.
---@return fairkeel.AuthVerdict? verdict
---@return integer? status In place of one.
local function ask(auth, exchange, target, key)
    local call, obstacle = calls.build(auth.service, exchange, target)
    if obstacle == "host" then
        return nil, BAD_REQUEST
    end
    local reply, err = nil, LOOP ---@type fairkeel.AuthReply?, string?
    if call then
        reply, err = auth.client:ask(call)
    end
    local verdict = reply and verdict_of(auth, reply)
    exchange.auth_cookies = reply and reply.headers["set-cookie"]
    if not (reply and verdict) then
        local message = "it answered %d; only 2xx, 401 and 403 are understood"
        complain(auth, exchange, reply and message:format(reply.status) or err)
        return nil, FAILED
    elseif key then
        auth.cache:put(key, verdict, reply.headers)
    end
    return verdict
end

---@param auth fairkeel.ExternalAuth
---@param exchange fairkeel.Exchange
---@param values string[]
---@param index integer
local function identify(auth, exchange, values, index)
    local name = auth.names[index]
    if not name then
        return
    end
    -- Of a header that nginx knows by name, setting would replace only the first line.
    exchange:set_header(name, nil)
    if values[index] ~= "" then
        exchange:set_header(name, values[index], auth.spec.responseHeaders[index])
    end
    return identify(auth, exchange, values, index + 1)
end

---@param auth fairkeel.ExternalAuth
---@param exchange fairkeel.Exchange
---@param verdict fairkeel.AuthVerdict
---@return integer? status
local function obey(auth, exchange, verdict)
    if verdict.status == FORBIDDEN then
        return FORBIDDEN
    elseif verdict.status ~= UNAUTHORIZED then
        identify(auth, exchange, verdict.values, 1)
        return nil
    elseif auth.sign_in then
        exchange:set_response_header("Location", value.render(auth.sign_in, exchange))
        return FOUND
    end
    exchange:set_response_header("WWW-Authenticate", verdict.values[1] and verdict.values)
    return UNAUTHORIZED
end

---@param auth fairkeel.ExternalAuth
---@param exchange fairkeel.Exchange
---@return integer? status
function M.request(auth, exchange)
    if auth.spec.url.hostPrefix and not calls.has_own_host(exchange) then
        if exchange.route.host ~= "" then
            return BAD_REQUEST
        end
        complain(auth, exchange, NO_HOST)
        return CLOSED
    end
    local target = calls.target(auth.service, exchange)
    if not target then
        return BAD_REQUEST
    end
    local key = auth.cache and auth.cache:key(exchange, target)
    local verdict, status = key and auth.cache:get(key), nil
    if not verdict then
        verdict, status = ask(auth, exchange, target, key)
    end
    if not verdict then
        return status
    end
    return obey(auth, exchange, verdict)
end

---@param auth fairkeel.ExternalAuth
---@param exchange fairkeel.Exchange
function M.disown(auth, exchange)
    for _, name in ipairs(auth.names) do
        exchange:set_header(name, nil)
    end
end

---@param auth fairkeel.ExternalAuth
---@param exchange fairkeel.Exchange
function M.response(auth, exchange)
    local cookies = exchange.auth_cookies
    if cookies and (auth.spec.alwaysSetCookie or TAKES_COOKIES[exchange:status()]) then
        for _, line in ipairs(cookies) do
            exchange:add_response_header("Set-Cookie", line)
        end
    end
end

return M
