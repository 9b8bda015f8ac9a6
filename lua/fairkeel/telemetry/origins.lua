-- What ingress-nginx would call a route and its backends.

---@class fairkeel.Origin
---@field namespace string
---@field ingress string
---@field path string As its rule has it.
---@field service string
---@field upstream string NAMESPACE-SERVICE-PORT.
---@field canary? string Likewise.

---@class fairkeel.Route
---@field origin? fairkeel.Origin Unless it is from a file.

local M = {}

---@param route fairkeel.Route
---@return fairkeel.Origin origin Outside Kubernetes, the backend stands for the Service.
function M.of(route)
    local name = route.backend or ""
    return route.origin
        or { namespace = "", ingress = "", path = route.path, service = name, upstream = name }
end

---@param route fairkeel.Route
---@return string?
function M.canary_of(route)
    local state = route.chain and route.chain.states.canary
    return route.origin and route.origin.canary or state and state.spec.backend
end

return M
