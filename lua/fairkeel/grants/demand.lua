-- What this proxy tells the allocator: what it wants, and what it may be using.
local json = require("cjson").new()

local M = {}

---@param levels table<string, table>
---@param case fairkeel.Case
local function add_want(levels, case)
    local level = levels[case.level.spec.name]
    local want = level.want[case.backend] or { 0, 0 }
    level.want[case.backend] = want
    want[1], want[2] = want[1] + 1, want[2] + (case.state ~= "unseated" and case.width or 0)
    if case.state == "waiting" then
        level.width = math.max(level.width or 0, case.level:width_of(case))
    end
end

---@param station fairkeel.Station
---@return table
local function of_policy(station)
    local levels, limited = {}, 0
    for name, level in pairs(station.scheduler.levels) do
        local most = level.limits.most
        local use = most < math.huge and math.max(most, level.held) or nil
        levels[name] = { held = level.held, use = use, want = {} }
        limited = limited + (level.spec.exempt and 0 or level.held)
    end
    for case in pairs(station.cases) do
        add_want(levels, case)
    end
    -- A level that refuses in place of queueing would otherwise never show that it needs more.
    for _, case in ipairs(station:take_refused()) do
        add_want(levels, case)
    end
    local policy, limits = station.policy, station.limits
    return {
        capacity = policy.seats_per_endpoint and limits.capacity,
        use = (policy.seats or policy.seats_per_endpoint) and math.max(limits.seats, limited),
        levels = levels,
    }
end

---@param stations table<string, fairkeel.Station> Under the limits of the grant in force.
---@param epoch integer That grant's.
---@return string
function M.report(stations, epoch)
    local policies, backends = {}, {}
    for name, station in pairs(stations) do
        policies[name] = of_policy(station)
        for backend, room in pairs(station.scheduler.rooms) do
            if room.most_requests < math.huge then
                local use = math.max(room.most_requests, room.requests)
                backends[backend] = { use = use, running = room.requests }
            end
        end
    end
    return json.encode({ epoch = epoch, policies = policies, backends = backends })
end

return M
