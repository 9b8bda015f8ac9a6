-- A backend with one endpoint for each weight, whose port is its index. Pools made on one machine
-- are the same backend in different workers.
local Backend = require("fairkeel.balancer.backend")
local Machine = require("support.machine")

return function(weights, settings, machine)
    local spec = {
        algorithm = "least_connections",
        retry = { attempts = 3 },
        timeouts = { connect = 1, send = 1, read = 1 },
        endpoints = {},
    }
    for name, value in pairs(settings or {}) do
        spec[name] = value
    end
    for port, weight in ipairs(weights) do
        spec.endpoints[port] = { host = "10.0.0.1", port = port, weight = weight }
    end
    local backend = Backend.new("api", (machine or Machine.new({ ttl_s = 1e6 })):backend_deps())
    backend:configure(spec, {})
    local function loads()
        local all = {}
        for i, endpoint in ipairs(backend.endpoints) do
            all[i] = backend.peers:load(endpoint.peer)
        end
        return all
    end
    return backend, loads
end
