-- A backend with one endpoint for each weight, in a proxy of one worker.
local Backend = require("fairkeel.balancer.backend")
local Machine = require("support.machine")
local Peers = require("fairkeel.balancer.peers")

return function(weights, settings)
    local spec = { algorithm = "least_connections", retry = { attempts = 3 }, endpoints = {} }
    for name, value in pairs(settings or {}) do
        spec[name] = value
    end
    for port, weight in ipairs(weights) do
        spec.endpoints[port] = { host = "10.0.0.1", port = port, weight = weight }
    end
    local peers = Peers.new(Machine.new():worker().ledger)
    local backend = Backend.new("api", { peers = peers, random = math.random })
    backend:configure(spec, {})
    local function loads()
        local all = {}
        for i, endpoint in ipairs(backend.endpoints) do
            all[i] = peers:load(endpoint.peer)
        end
        return all
    end
    return backend, loads
end
