-- The Regex routes of one host, filed by their literal prefixes, so that a request runs only those
-- that could match it.
local Chain = require("fairkeel.filters.chain")
local literal = require("fairkeel.routing.literal")

local lower, sub = string.lower, string.sub

---@class fairkeel.PatternEntry
---@field route fairkeel.Route
---@field text string The pattern, without a leading (?i).
---@field prefix string
---@field is_caseless boolean
---@field rank integer The lowest wins.
---@field closed? fairkeel.Route In its place, if it cannot be compiled.
---@field overrun? fairkeel.Route In its place, for a path on which it gives up.

---@class fairkeel.Patterns
---@field private regex fairkeel.Regex
---@field private filed table<string, fairkeel.PatternEntry[]> By prefix in lower case; best first.
---@field private lengths integer[] Those of the prefixes, longest first.
local Patterns = {}
Patterns.__index = Patterns

---@param route fairkeel.Route
---@param fault string
---@return fairkeel.Route
local function closed(route, fault)
    local chain = Chain.new({ { name = "closed", fault = "path: " .. fault } })
    return { host = route.host, path = route.path, type = route.type, chain = chain }
end

---@param a fairkeel.PatternEntry
---@param b fairkeel.PatternEntry
---@return boolean
local function comes_first(a, b)
    if #a.text ~= #b.text then
        return #a.text > #b.text
    elseif a.text ~= b.text then
        return a.text > b.text
    end
    return b.is_caseless and not a.is_caseless
end

---@param routes fairkeel.Route[]
---@param regex fairkeel.Regex
---@return fairkeel.Patterns
function Patterns.new(routes, regex)
    local entries = {}
    for i, route in ipairs(routes) do
        local text, is_caseless = literal.without_flag(route.path)
        local fault = regex.check(route.path)
        entries[i] = {
            route = route,
            text = text,
            prefix = literal.prefix_of(route.path),
            is_caseless = is_caseless,
            closed = fault and closed(route, fault),
        }
    end
    table.sort(entries, comes_first)
    local filed, lengths, seen = {}, {}, {}
    for rank, entry in ipairs(entries) do
        local key = lower(entry.prefix)
        entry.rank, filed[key] = rank, filed[key] or {}
        table.insert(filed[key], entry)
        if not seen[#key] then
            seen[#key] = true
            table.insert(lengths, #key)
        end
    end
    table.sort(lengths, function(a, b)
        return a > b
    end)
    return setmetatable({ regex = regex, filed = filed, lengths = lengths }, Patterns)
end

---A pattern that cannot decide takes the request, since a wider route may lack its protections.
---@param entry fairkeel.PatternEntry
---@param path string
---@param regex fairkeel.Regex
---@return fairkeel.Route?
local function try(entry, path, regex)
    if not entry.is_caseless and sub(path, 1, #entry.prefix) ~= entry.prefix then
        return nil
    elseif entry.closed then
        return entry.closed
    end
    local first, _, err = regex.locate(path, entry.route.path, 0)
    if err then
        entry.overrun = entry.overrun or closed(entry.route, "it gave up on a request: " .. err)
        return entry.overrun
    end
    return first and entry.route
end

---@param entries fairkeel.PatternEntry[]
---@param index integer
---@param path string
---@param regex fairkeel.Regex
---@param length integer To beat.
---@param rank number To beat.
---@return fairkeel.Route? route
---@return integer? rank
local function first_in(entries, index, path, regex, length, rank)
    local entry = entries[index]
    if not entry or #entry.text <= length or entry.rank > rank then
        return nil
    end
    local route = try(entry, path, regex)
    if route then
        return route, entry.rank
    end
    return first_in(entries, index + 1, path, regex, length, rank)
end

---@private
---@param index integer Of the first length of prefix to try.
---@param path string
---@param key string The path in lower case.
---@param length integer To beat.
---@param best? fairkeel.Route
---@param rank number
---@return fairkeel.Route?
function Patterns:search(index, path, key, length, best, rank)
    local size = self.lengths[index]
    if not size then
        return best
    end
    local entries = size <= #key and self.filed[sub(key, 1, size)]
    if entries then
        local route, its_rank = first_in(entries, 1, path, self.regex, length, rank)
        best, rank = route or best, its_rank or rank
    end
    return self:search(index + 1, path, key, length, best, rank)
end

---@param path string
---@param prefix? fairkeel.Route The Prefix route that matches. Only a longer pattern beats it.
---@return fairkeel.Route?
function Patterns:match(path, prefix)
    return self:search(1, path, lower(path), prefix and #prefix.path or -1, prefix, math.huge)
end

return Patterns
