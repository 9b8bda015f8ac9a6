-- Which server names have a route that wants a client's certificate. A handshake knows only the
-- name, so it asks on behalf of every route that a request for the name could reach.

-- What a client that sends no server name may be after: an address is never sent as one.
local NAMELESS = "-"
-- No route has this path, so only one that takes every path of its host matches it.
local NO_PATH = "/\0"

---@alias fairkeel.Wishes table<string, table<fairkeel.ClientCertificate, true>> By host.

---@class fairkeel.Askers
---@field private hosts fairkeel.Wishes
local Askers = {}
Askers.__index = Askers

---@param wishes fairkeel.Wishes
---@param host string
---@param filter fairkeel.ClientCertificate
function Askers.note(wishes, host, filter)
    wishes[host] = wishes[host] or {}
    wishes[host][filter] = true
end

---@param parts table<any, fairkeel.Wishes> No two of them have the same host.
---@return fairkeel.Askers
function Askers.joined(parts)
    local hosts = {}
    for _, wishes in pairs(parts) do
        for host, filters in pairs(wishes) do
            hosts[host] = filters
            for filter in pairs((host:find("^[%d.]+$") or host:find(":")) and filters or {}) do
                Askers.note(hosts, NAMELESS, filter)
            end
        end
    end
    return setmetatable({ hosts = hosts }, Askers)
end

---@param name string
---@return string[] hosts In the router's order.
local function hosts_for(name)
    local dot = name:find(".", 1, true)
    return dot and dot > 1 and { name, "*" .. name:sub(dot), "" } or { name, "" }
end

---@param router fairkeel.Router
---@param name string
---@return string? host One that leaves no request to wider hosts.
local function last_host(router, name)
    local route = router:match(name, NO_PATH)
    return route and route.type == "Prefix" and route.path == "/" and route.host or nil
end

---@param name? string In lower case.
---@param router fairkeel.Router
---@return fairkeel.Trust[]? trusts Nil not to ask; empty if any authority will do.
function Askers:find(name, router)
    if not next(self.hosts) then
        return nil
    end
    local trusts, takes_any, last = {}, false, name and last_host(router, name)
    for _, host in ipairs(hosts_for(name or NAMELESS)) do
        for filter in pairs(self.hosts[host] or {}) do
            trusts[#trusts + 1] = filter.trust
            takes_any = takes_any or filter.spec.verify == "optionalNoCa"
        end
        if host == last then
            break
        end
    end
    return takes_any and {} or trusts[1] and trusts
end

return Askers
