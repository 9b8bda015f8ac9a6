-- Smooth weighted round robin: each endpoint is due every 1 / weight, and the earliest goes
-- next. Random phases keep workers and proxies from marching in step.

local PHASES = 2 ^ 20

---@class fairkeel.Turn
---@field endpoint fairkeel.Endpoint
---@field period number
---@field due number

---@class fairkeel.RoundRobin: fairkeel.Picker
---@field private turns fairkeel.Turn[] A heap, by `due`.
local RoundRobin = {}
RoundRobin.__index = RoundRobin

---@param endpoints fairkeel.Endpoint[]
---@param backend fairkeel.Backend
---@return fairkeel.RoundRobin
function RoundRobin.new(endpoints, backend)
    local turns = {}
    for i, endpoint in ipairs(endpoints) do
        local period = 1 / (endpoint.weight * endpoint.warmth)
        local due = period * backend.random(PHASES) / PHASES
        turns[i] = { endpoint = endpoint, period = period, due = due }
    end
    table.sort(turns, function(a, b)
        return a.due < b.due
    end)
    return setmetatable({ turns = turns }, RoundRobin)
end

---@param turns fairkeel.Turn[]
---@param index integer
---@return fairkeel.Endpoint
local function take(turns, index)
    local turn, size = turns[index], #turns
    turn.due = turn.due + turn.period
    while 2 * index <= size do
        local child = 2 * index
        if child < size and turns[child + 1].due < turns[child].due then
            child = child + 1
        end
        if turns[child].due > turn.due then
            break
        end
        turns[index], index = turns[child], child
    end
    turns[index] = turn
    return turn.endpoint
end

---@param tried? fairkeel.Tried
---@return fairkeel.Endpoint?
function RoundRobin:pick(tried)
    local turns = self.turns
    if not tried then
        return take(turns, 1)
    end
    local best
    for index, turn in ipairs(turns) do
        if not tried[turn.endpoint.peer] and (not best or turn.due < turns[best].due) then
            best = index
        end
    end
    if not best then
        return nil
    end
    -- Taken out of turn, an endpoint must not run ahead, or it would be idle for long after.
    local turn = turns[best]
    return turn.due - turn.period <= turns[1].due and take(turns, best) or turn.endpoint
end

return RoundRobin
