-- Finds a request's route with a few table look-ups, however many hosts and paths there are.
local Patterns = require("fairkeel.routing.patterns")

local byte, find, sub = string.byte, string.find, string.sub

local SLASH = byte("/")

---@class fairkeel.Route
---@field host string A name, "*." and a name, or "" for any.
---@field path string
---@field type "Prefix"|"Exact"|"Regex"
---@field backend? string Nil if a filter always answers.
---@field filters? string[] Their ids, until they are linked.
---@field chain? fairkeel.Chain

---The routes of one host.
---@class fairkeel.Site
---@field exact table<string, fairkeel.Route>
---@field prefixes table<string, fairkeel.Route> By path; the root is "".
---@field lengths integer[] Those of the prefixes, longest first.
---@field patterns? fairkeel.Patterns

---@class fairkeel.Router
---@field private named table<string, fairkeel.Site>
---@field private wildcard table<string, fairkeel.Site> By what follows the "*".
---@field private any? fairkeel.Site
local Router = {}
Router.__index = Router

---@param sites table<string, fairkeel.Site>
local function list_lengths(sites)
    for _, site in pairs(sites) do
        local seen = {}
        for prefix in pairs(site.prefixes) do
            if not seen[#prefix] then
                seen[#prefix] = true
                table.insert(site.lengths, #prefix)
            end
        end
        table.sort(site.lengths, function(a, b)
            return a > b
        end)
    end
end

---@param routes fairkeel.Route[]
---@param regex? fairkeel.Regex Without it, the router only shows that the routes are well formed.
---@return fairkeel.Router
function Router.new(routes, regex)
    local named, wildcard, patterned = {}, {}, {}
    for _, route in ipairs(routes) do
        local suffix = route.host:match("^%*(.*)")
        local sites, key = suffix and wildcard or named, suffix or route.host
        sites[key] = sites[key] or { exact = {}, prefixes = {}, lengths = {} }
        if route.type == "Exact" then
            sites[key].exact[route.path] = route
        elseif route.type == "Prefix" then
            sites[key].prefixes[route.path:match("^(.-)/?$")] = route
        elseif route.type == "Regex" then
            assert(type(route.path) == "string")
            patterned[sites[key]] = patterned[sites[key]] or {}
            table.insert(patterned[sites[key]], route)
        else
            error("unknown path type " .. tostring(route.type), 0)
        end
    end
    for site, its_routes in pairs(patterned) do
        site.patterns = regex and Patterns.new(its_routes, regex)
    end
    list_lengths(named)
    list_lengths(wildcard)
    return setmetatable({ named = named, wildcard = wildcard, any = named[""] }, Router)
end

---@param routers table<any, fairkeel.Router> No two of them have the same host.
---@return fairkeel.Router
function Router.joined(routers)
    local named, wildcard = {}, {}
    for _, router in pairs(routers) do
        for host, site in pairs(router.named) do
            named[host] = site
        end
        for suffix, site in pairs(router.wildcard) do
            wildcard[suffix] = site
        end
    end
    return setmetatable({ named = named, wildcard = wildcard, any = named[""] }, Router)
end

---@param site fairkeel.Site
---@param path string
---@param index integer Of the first length to try.
---@return fairkeel.Route?
local function match_prefix(site, path, index)
    local length = site.lengths[index]
    if not length then
        return nil
    end
    local ends_segment = length == #path or byte(path, length + 1) == SLASH
    local route = ends_segment and site.prefixes[sub(path, 1, length)]
    if route then
        return route
    end
    return match_prefix(site, path, index + 1)
end

---@param site? fairkeel.Site
---@param path string
---@return fairkeel.Route?
local function match_path(site, path)
    if site and site.patterns then
        return site.exact[path] or site.patterns:match(path, match_prefix(site, path, 1))
    end
    return site and (site.exact[path] or match_prefix(site, path, 1))
end

---@param host string In lower case, without a port.
---@param path string Normalised.
---@return fairkeel.Route?
function Router:match(host, path)
    local route = match_path(self.named[host], path)
    if route then
        return route
    end
    local dot = find(host, ".", 1, true)
    if dot and dot > 1 then
        route = match_path(self.wildcard[sub(host, dot)], path)
    end
    return route or match_path(self.any, path)
end

return Router
