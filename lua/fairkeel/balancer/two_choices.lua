-- Compares two different endpoints, drawn at random, and picks the less loaded. They are drawn
-- by weight: one that is in few pairs cannot get a large share, however it scores.

local POINTS = 2 ^ 30

---@class fairkeel.TwoChoices: fairkeel.Picker
---@field private endpoints fairkeel.Endpoint[]
---@field private ends number[] The sum of the weights up to each endpoint; 0 at index 0.
---@field private backend fairkeel.Backend
local TwoChoices = {}
TwoChoices.__index = TwoChoices

---@param endpoints fairkeel.Endpoint[]
---@param backend fairkeel.Backend
---@return fairkeel.TwoChoices
function TwoChoices.new(endpoints, backend)
    local ends = { [0] = 0 }
    for i, endpoint in ipairs(endpoints) do
        ends[i] = ends[i - 1] + endpoint.weight * endpoint.warmth
    end
    return setmetatable({ endpoints = endpoints, ends = ends, backend = backend }, TwoChoices)
end

---@private
---@param but? integer An index to leave out.
---@return integer index
function TwoChoices:draw(but)
    local ends, low, high = self.ends, 1, #self.endpoints
    local gap = but and ends[but] - ends[but - 1] or 0
    local point = (ends[high] - gap) * (self.backend.random(POINTS) - 0.5) / POINTS
    if but and point > ends[but - 1] then
        point = point + gap
    end
    while low < high do
        local middle = math.floor((low + high) / 2)
        if point <= ends[middle] then
            high = middle
        else
            low = middle + 1
        end
    end
    return low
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
    local endpoints, backend = self.endpoints, self.backend
    if tried then
        return TwoChoices.new(untried(endpoints, tried), backend):pick()
    elseif #endpoints < 2 then
        return endpoints[1]
    end
    local index = self:draw()
    local first, second = endpoints[index], endpoints[self:draw(index)]
    return backend:score(second) < backend:score(first) and second or first
end

return TwoChoices
