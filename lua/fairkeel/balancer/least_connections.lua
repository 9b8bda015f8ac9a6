-- Picks the least (count + 1) / weight.
local Search = require("fairkeel.balancer.search")

local M = {}

---@param endpoints fairkeel.Endpoint[]
---@param backend fairkeel.Backend
---@return fairkeel.Picker
function M.new(endpoints, backend)
    local heaviest = 0
    for _, endpoint in ipairs(endpoints) do
        heaviest = math.max(heaviest, endpoint.weight)
    end
    return Search.new(endpoints, backend, backend.random, 1 / heaviest)
end

return M
