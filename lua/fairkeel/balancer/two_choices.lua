-- Compares two different endpoints, drawn at random, and picks the less loaded.

---@class fairkeel.TwoChoices: fairkeel.Picker
---@field private endpoints fairkeel.Endpoint[]
---@field private backend fairkeel.Backend
local TwoChoices = {}
TwoChoices.__index = TwoChoices

---@param endpoints fairkeel.Endpoint[]
---@param backend fairkeel.Backend
---@return fairkeel.TwoChoices
function TwoChoices.new(endpoints, backend)
    return setmetatable({ endpoints = endpoints, backend = backend }, TwoChoices)
end

---@param endpoints fairkeel.Endpoint[]
---@param tried fairkeel.Tried
---@return fairkeel.Endpoint[]
local function untried(endpoints, tried)
    local left = {}
    for _, endpoint in ipairs(endpoints) do
        left[#left + 1] = not tried[endpoint.peer] and endpoint or nil
    end
    return left
end

---@param tried? fairkeel.Tried
---@return fairkeel.Endpoint?
function TwoChoices:pick(tried)
    local endpoints, backend =
        tried and untried(self.endpoints, tried) or self.endpoints, self.backend
    local size = #endpoints
    if size < 2 then
        return endpoints[1]
    end
    local index = backend.random(size)
    local first = endpoints[index]
    local second = endpoints[(index + backend.random(size - 1) - 1) % size + 1]
    return backend:score(second) < backend:score(first) and second or first
end

return TwoChoices
