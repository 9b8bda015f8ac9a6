-- What Lua gives to a line of the access log. nginx's own escape=json lets through bytes that are
-- not UTF-8, and cannot write a number that may be missing, so a JSON line is made here whole.
local origins = require("fairkeel.telemetry.origins")

-- So that a line stays within the 4 KiB that a pipe takes without mixing it with another.
local LONGEST_TEXT, LONGEST_TARGET = 256, 1024
local SPACE, QUOTE, BACKSLASH, DELETE = 0x20, 0x22, 0x5C, 0x7F
local WIDE_CHARACTERS = {
    "^[\194-\223][\128-\191]",
    "^\224[\160-\191][\128-\191]",
    "^[\225-\236\238\239][\128-\191][\128-\191]",
    "^\237[\128-\159][\128-\191]",
    "^\240[\144-\191][\128-\191][\128-\191]",
    "^[\241-\243][\128-\191][\128-\191][\128-\191]",
    "^\244[\128-\143][\128-\191][\128-\191]",
}
local LINE = '{"time":"%s","request_id":%s,"client":%s,"user":%s,"method":%s,"host":%s,'
    .. '"target":%s,"protocol":%s,"status":%d,"duration":%.3f,"bytes_received":%d,'
    .. '"bytes_sent":%d,"referer":%s,"user_agent":%s,"route":%s,"namespace":%s,"ingress":%s,'
    .. '"backend":%s,"canary":%s,"policy":%s,"schema":%s,"level":%s,"queue_time":%s,'
    .. '"refusal":%s,"attempts":%d,"upstreams":[%s]}'

---A request that has ended.
---@class fairkeel.Outcome
---@field status integer
---@field time_ms number
---@field backend string "" for none.
---@field attempts integer
---@field route? fairkeel.Route
---@field is_canary? boolean
---@field pass? fairkeel.Pass
---@field waited_s? number

local M = {}

---@param text string
---@param at integer
---@return string shown A byte that is no part of a character stands for that code point.
---@return integer bytes
local function character_at(text, at)
    local byte = text:byte(at)
    if byte == QUOTE or byte == BACKSLASH then
        return "\\" .. string.char(byte), 1
    elseif byte >= SPACE and byte < DELETE then
        return string.char(byte), 1
    end
    for _, pattern in ipairs(WIDE_CHARACTERS) do
        local character = text:match(pattern, at)
        if character then
            return character, #character
        end
    end
    return ("\\u%04x"):format(byte), 1
end

---@param text string
---@return boolean
local function is_plain(text)
    for at = 1, #text do
        local byte = text:byte(at)
        if byte < SPACE or byte >= DELETE or byte == QUOTE or byte == BACKSLASH then
            return false
        end
    end
    return true
end

---@param text? string
---@param longest? integer In bytes of JSON.
---@return string json
local function quoted(text, longest)
    if not text or text == "" then
        return "null"
    end
    local room = longest or LONGEST_TEXT
    if #text <= room and is_plain(text) then
        return '"' .. text .. '"'
    end
    local pieces, at = {}, 1
    while at <= #text do
        local shown, bytes = character_at(text, at)
        at, room = at + bytes, room - #shown
        if room < 0 then
            pieces[#pieces + 1] = "..."
            break
        end
        pieces[#pieces + 1] = shown
    end
    return '"' .. table.concat(pieces) .. '"'
end

---@param list string nginx puts ", " between attempts, and " : " between locations.
---@return string? first
---@return string rest
local function split(list)
    local space = list:find(" ", 1, true)
    if not space then
        return list ~= "" and list or nil, ""
    elseif list:sub(space + 1, space + 2) == ": " then
        return list:sub(1, space - 1), list:sub(space + 3)
    end
    return list:sub(1, space - 2), list:sub(space + 1)
end

---@param addresses string
---@param statuses string
---@param times string
---@return string json
local function upstreams(addresses, statuses, times)
    local address, more_addresses = split(addresses)
    if not address then
        return ""
    end
    local status, more_statuses = split(statuses)
    local time, more_times = split(times)
    local rest = upstreams(more_addresses, more_statuses, more_times)
    -- When the balancer declines, nginx notes the upstream block's name.
    if not address:find(":", 1, true) then
        return rest
    end
    local shown = ('{"address":%s,"status":%s,"duration":%s}'):format(
        quoted(address),
        tonumber(status) or "null",
        tonumber(time) and time or "null"
    )
    return rest == "" and shown or shown .. "," .. rest
end

---@param outcome fairkeel.Outcome
---@param variable fun(name: string): any
---@return string
function M.json(outcome, variable)
    local route, pass, waited_s = outcome.route, outcome.pass, outcome.waited_s
    local origin = route and route.origin
    local line = LINE:format(
        variable("time_iso8601"),
        quoted(variable("fairkeel_request_id")),
        quoted(variable("remote_addr")),
        quoted(variable("remote_user")),
        quoted(variable("request_method")),
        quoted(variable("host")),
        quoted(variable("request_uri"), LONGEST_TARGET),
        quoted(variable("server_protocol")),
        outcome.status,
        outcome.time_ms / 1000,
        tonumber(variable("request_length")) or 0,
        tonumber(variable("bytes_sent")) or 0,
        quoted(variable("http_referer")),
        quoted(variable("http_user_agent")),
        quoted(route and route.host .. route.path),
        quoted(origin and origin.namespace),
        quoted(origin and origin.ingress),
        quoted(outcome.backend),
        outcome.is_canary and "true" or "false",
        quoted(pass and pass.policy_name),
        quoted(pass and pass.schema.name),
        quoted(pass and pass.level_name),
        waited_s and ("%.3f"):format(waited_s) or "null",
        quoted(pass and pass.refusal),
        outcome.attempts,
        upstreams(
            variable("upstream_addr") or "",
            variable("upstream_status") or "",
            variable("upstream_response_time") or ""
        )
    )
    return line
end

---@param outcome fairkeel.Outcome
---@return string fields The upstream's name and the canary's; nginx writes the others.
M["ingress-nginx"] = function(outcome)
    local route = outcome.route
    local name = route and origins.of(route).upstream or "upstream-default-backend"
    return "["
        .. name
        .. "] ["
        .. (route and outcome.is_canary and origins.canary_of(route) or "")
        .. "]"
end

return M
