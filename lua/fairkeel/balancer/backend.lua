-- A backend as this worker serves it. It is changed in place, so that a request that has not
-- picked yet, or retries, sees the newest endpoints.
local algorithms = require("fairkeel.balancer.algorithms")

---@class fairkeel.Endpoint
---@field peer fairkeel.Peer
---@field weight number
---@field name? string The DNS name that gave this address.

---@class fairkeel.Backend
---@field name string
---@field spec fairkeel.BackendSpec
---@field endpoints fairkeel.Endpoint[]
---@field usable fairkeel.Endpoint[]
---@field by_peer table<fairkeel.Peer, fairkeel.Endpoint> The usable ones.
---@field picker? fairkeel.Picker Nil while none is usable.
---@field peers fairkeel.Peers
---@field private deps fairkeel.PickerDeps
local Backend = {}
Backend.__index = Backend

---@param name string
---@param deps fairkeel.PickerDeps
---@return fairkeel.Backend
function Backend.new(name, deps)
    return setmetatable({ name = name, deps = deps, peers = deps.peers }, Backend)
end

---@param spec fairkeel.BackendSpec
---@param answers fairkeel.Answers
function Backend:configure(spec, answers)
    local endpoints, listed = {}, {}
    local function add(host, entry, name)
        local peer = self.peers:get(host, entry.port)
        if not listed[peer] then
            listed[peer] = true
            endpoints[#endpoints + 1] = { peer = peer, weight = entry.weight, name = name }
        end
    end
    -- Literal addresses first: their weight beats that of a name which resolves to them.
    for _, entry in ipairs(spec.endpoints) do
        if not entry.dns then
            add(entry.host, entry)
        end
    end
    for _, entry in ipairs(spec.endpoints) do
        for host in (entry.dns and answers[entry.host] or ""):gmatch("%S+") do
            add(host, entry, entry.host)
        end
    end
    self.spec, self.endpoints = spec, endpoints
    self:refresh()
end

---Works out which endpoints may get requests.
function Backend:refresh()
    local usable, by_peer = {}, {}
    for _, endpoint in ipairs(self.endpoints) do
        if endpoint.weight > 0 then
            usable[#usable + 1] = endpoint
            by_peer[endpoint.peer] = endpoint
        end
    end
    self.usable, self.by_peer = usable, by_peer
    self.picker = usable[1] and algorithms[self.spec.algorithm](usable, self.deps)
end

return Backend
