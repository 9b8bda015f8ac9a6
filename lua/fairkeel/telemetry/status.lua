-- The documents behind /status and /readyz.

---@alias fairkeel.Memory table<string, {capacity: integer, free: integer}> Bytes, by dict.

local M = {}

---@param members fairkeel.Member[]
---@param expected integer How many workers nginx runs.
---@return string? reason Why the proxy is not ready.
function M.not_ready(members, expected)
    local serving = 0
    for _, member in ipairs(members) do
        if not member.draining and member.version > 0 then
            serving = serving + 1
        end
    end
    if serving < expected then
        return ("%d of %d workers have a snapshot"):format(serving, expected)
    end
    return nil
end

---@param members fairkeel.Member[]
---@return table[]
function M.workers(members)
    table.sort(members, function(a, b)
        return a.id < b.id
    end)
    local workers = {}
    for i, member in ipairs(members) do
        workers[i] = {
            pid = member.pid,
            version = member.version,
            compiled = member.compiled,
            draining = member.draining,
        }
    end
    return workers
end

---@param endpoint fairkeel.Endpoint
---@return string
function M.state_of(endpoint)
    return endpoint.out or endpoint.warmth < 1 and "warming" or "ready"
end

---@param backends table<string, fairkeel.Backend>
---@return table<string, table>
function M.backends(backends)
    local shown = {}
    for name, backend in pairs(backends) do
        local endpoints = {}
        backend:review(backend.clock())
        for _, endpoint in ipairs(backend.endpoints) do
            endpoints[endpoint.peer.address] = {
                active = backend.peers:load(endpoint.peer),
                fleet = math.floor(backend:load(endpoint) + 0.5),
                state = M.state_of(endpoint),
                weight = endpoint.weight,
                name = endpoint.name,
            }
        end
        shown[name] = { algorithm = backend.spec.algorithm, endpoints = endpoints }
    end
    return shown
end

---@param dicts table<string, fairkeel.Dict>
---@return fairkeel.Memory
function M.memory(dicts)
    local shown = {}
    for name, dict in pairs(dicts) do
        shown[name] = { capacity = dict:capacity(), free = dict:free_space() }
    end
    return shown
end

return M
