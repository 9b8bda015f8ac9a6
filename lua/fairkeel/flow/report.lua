-- What the arbiter publishes of a policy, and the status that any worker makes of that.
local Mail = require("fairkeel.flow.mail")
local json = require("cjson").new()

local FLOWS_SHOWN = 5
local REFUSALS = { "queue-full", "concurrency-limit", "time-out" }

local M = { REFUSALS = REFUSALS }

---@alias fairkeel.FlowUse {key: string, held: integer, waiting: integer}

---@param a fairkeel.FlowUse
---@param b fairkeel.FlowUse
---@return boolean
local function is_heavier(a, b)
    local difference = a.held + a.waiting - b.held - b.waiting
    return difference > 0 or difference == 0 and a.key < b.key
end

---@param flows table<string, fairkeel.FlowUse>
---@return fairkeel.FlowUse[]?
local function heaviest(flows)
    local top = {}
    for _, flow in pairs(flows) do
        local place = #top + 1
        while place > 1 and is_heavier(flow, top[place - 1]) do
            place = place - 1
        end
        table.insert(top, place, flow)
        top[FLOWS_SHOWN + 1] = nil
    end
    -- cjson would write an empty list as an object.
    return top[1] and top
end

---@param station fairkeel.Station
---@return table<fairkeel.Level, table<string, fairkeel.FlowUse>>
local function flows_of(station)
    local by_level = {}
    for case in pairs(station.cases) do
        if case.state ~= "unseated" then
            local flows = by_level[case.level] or {}
            local flow = flows[case.flow_text] or { key = case.flow_text, held = 0, waiting = 0 }
            by_level[case.level], flows[case.flow_text] = flows, flow
            flow.held = flow.held + (case.state == "running" and case.width or 0)
            flow.waiting = flow.waiting + (case.state == "waiting" and 1 or 0)
        end
    end
    return by_level
end

---@param term integer
---@param policy string
---@return string
local function key_of(term, policy)
    return term .. " report " .. policy
end

---@param arbiter fairkeel.Arbiter
---@param station fairkeel.Station
function M.publish(arbiter, station)
    local levels, backends, flows, held = {}, {}, flows_of(station), 0
    local is_limited = station.policy.seats or station.policy.seats_per_endpoint
    for name, level in pairs(station.scheduler.levels) do
        local limits = level.limits
        held = held + level.held
        levels[name] = {
            exempt = level.spec.exempt,
            nominal = is_limited and limits.nominal,
            reserved = is_limited and limits.reserved,
            most = limits.most < math.huge and limits.most or nil,
            held = level.held,
            waiting = level.crowd:size(),
            flows = heaviest(flows[level] or {}),
        }
    end
    for name, room in pairs(station.scheduler.rooms) do
        if room.most_requests < math.huge then
            backends[name] =
                { granted = room.most_requests, running = room.requests, waiting = room.waiting }
        end
    end
    local seats = is_limited and station.limits.seats
    local report = { seats = seats, held = held, levels = levels, backends = backends }
    arbiter.dict:safe_set(key_of(arbiter.mail.term, station.policy.name), json.encode(report))
end

---A policy is left out for the moment that a new arbiter needs.
---@param dict fairkeel.Dict
---@param rules fairkeel.Rules
---@param totals fairkeel.Totals
---@return table<string, table>
function M.status(dict, rules, totals)
    local shown, term = {}, Mail.current_term(dict)
    for name, policy in pairs(rules.policies) do
        local text = dict:get(key_of(term, name))
        local report = text and json.decode(text)
        for level_name, level in pairs(report and report.levels or {}) do
            level.admitted = totals:read(name, level_name, "admitted")
            level.queued, level.refused = totals:read(name, level_name, "queued"), {}
            for _, reason in ipairs(REFUSALS) do
                level.refused[reason] = totals:read(name, level_name, reason)
            end
        end
        if report then
            report.dry_run, shown[name] = policy.dry_run, report
        end
    end
    return shown
end

return M
