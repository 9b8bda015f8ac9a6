-- Divides a policy's seats among its levels.

local M = {}

---@class fairkeel.LevelLimits
---@field nominal integer
---@field reserved integer
---@field most number
---@field widest integer The greatest width that can always be gathered.

---@class fairkeel.Limits
---@field seats integer This proxy's.
---@field capacity? integer The whole fleet's.
---@field levels table<string, fairkeel.LevelLimits>
---@field rooms table<string, {requests?: integer, seats?: integer}> By backend.

---@param amount integer
---@param percent integer
---@return integer
local function part(amount, percent)
    return math.floor((amount * percent + 50) / 100)
end

---@param specs table<string, fairkeel.LevelSpec>
---@param seats integer
---@return table<string, fairkeel.LevelLimits>
function M.divide(specs, seats)
    local levels, shares = {}, 0
    for _, spec in pairs(specs) do
        shares = shares + spec.shares
    end
    for name, spec in pairs(specs) do
        local nominal = math.ceil(seats * spec.shares / math.max(shares, 1))
        levels[name] = {
            nominal = nominal,
            reserved = nominal - part(nominal, spec.lendable),
            most = spec.borrowing and nominal + part(nominal, spec.borrowing) or math.huge,
        }
    end
    for name, level in pairs(levels) do
        -- Rounding up may promise more than there is, so see what the others leave for sure.
        local left = seats
        for other, theirs in pairs(levels) do
            local goes_first = not specs[other].exempt
                and specs[other].priority < specs[name].priority
            left = left - (other == name and 0 or goes_first and theirs.nominal or theirs.reserved)
        end
        level.widest = math.max(1, specs[name].exempt and seats or math.min(level.nominal, left))
    end
    return levels
end

return M
