-- A binary heap, least `base` first and then least `order`, from which any item can be removed.

local M = {}

---@class fairkeel.Ranked
---@field base number
---@field order integer
---@field index integer Its place in the heap; 0 once it is removed.

---@param a fairkeel.Ranked
---@param b fairkeel.Ranked
---@return boolean
local function precedes(a, b)
    return a.base < b.base or a.base == b.base and a.order < b.order
end

---@param heap fairkeel.Ranked[]
---@param item fairkeel.Ranked
---@param index integer A free place, at or below where the item belongs.
local function lift(heap, item, index)
    while index > 1 do
        local above = math.floor(index / 2)
        local parent = heap[above]
        if not precedes(item, parent) then
            break
        end
        heap[index], parent.index, index = parent, index, above
    end
    heap[index], item.index = item, index
end

---@param heap fairkeel.Ranked[]
---@param item fairkeel.Ranked
function M.push(heap, item)
    lift(heap, item, #heap + 1)
end

---@param heap fairkeel.Ranked[]
---@param item fairkeel.Ranked
function M.remove(heap, item)
    local size, index = #heap - 1, item.index
    local last = heap[size + 1]
    heap[size + 1], item.index = nil, 0
    if last == item then
        return
    end
    -- The hole sinks all the way, which takes half the comparisons of sinking the last item.
    while 2 * index <= size do
        local below = 2 * index
        if below < size and precedes(heap[below + 1], heap[below]) then
            below = below + 1
        end
        heap[index] = heap[below]
        heap[index].index, index = index, below
    end
    lift(heap, last, index)
end

return M
