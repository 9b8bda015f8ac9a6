-- A histogram is a run of numbers in an array: a count for each bound, one for the rest, and the
-- sum. Times are in milliseconds, so that all of these are whole.

---@class fairkeel.Histogram
---@field bounds number[] The last is infinite.
---@field unit number How many of what is observed make one of what is shown.
---@field first integer Where in the array it begins.
---@field last integer Where its sum is.
local Histogram = {}
Histogram.__index = Histogram

---@param bounds number[]
---@param unit number
---@param after? integer How many numbers come before it.
---@return fairkeel.Histogram
function Histogram.new(bounds, unit, after)
    local all, first = { unpack(bounds) }, (after or 0) + 1
    all[#all + 1] = math.huge
    return setmetatable(
        { bounds = all, unit = unit, first = first, last = first + #all },
        Histogram
    )
end

---@param bounds number[]
---@param value number
---@param index integer
---@return integer
local function bucket_of(bounds, value, index)
    if value <= bounds[index] then
        return index
    end
    return bucket_of(bounds, value, index + 1)
end

---@param numbers number[]
---@param value number
function Histogram:observe(numbers, value)
    local place = self.first - 1 + bucket_of(self.bounds, value, 1)
    numbers[place] = numbers[place] + 1
    numbers[self.last] = numbers[self.last] + value
end

return Histogram
