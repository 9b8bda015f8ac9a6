-- The families named fairkeel_*.
local TIME = require("fairkeel.telemetry.meter").TIME
local labels = require("fairkeel.telemetry.exposition").labels
local status = require("fairkeel.telemetry.status")

local ENDPOINT_STATES = { "ready", "warming", "ejected", "unhealthy", "draining" }
local REFUSALS = require("fairkeel.flow.report").REFUSALS

---@class fairkeel.Vitals
---@field version integer
---@field digest? string
---@field is_ready boolean
---@field proxies integer
---@field workers integer
---@field problems table<string, string>
---@field memory fairkeel.Memory
---@field connections table<string, number> By state.

local M = {}

---@param backend fairkeel.Backend
---@return table<string, integer> endpoints By state.
---@return number active
local function census(backend)
    local counts, active = {}, 0
    backend:review(backend.clock())
    for _, endpoint in ipairs(backend.endpoints) do
        local state = endpoint.weight == 0 and "draining" or status.state_of(endpoint)
        counts[state], active = (counts[state] or 0) + 1, active + backend.peers:load(endpoint.peer)
    end
    return counts, active
end

---@param out fairkeel.Exposition
---@param backends table<string, fairkeel.Backend>
---@param tallies fairkeel.Tallies
function M.backends(out, backends, tallies)
    local requests = out:family("fairkeel_requests_total", "counter", "Requests that have ended.")
    local time = out:family(
        "fairkeel_request_duration_seconds",
        "histogram",
        "From a request's first byte to its end, but for WebSockets."
    )
    local retries = out:family("fairkeel_retries_total", "counter", "Attempts after the first.")
    local ejections = out:family("fairkeel_ejections_total", "counter", "Ejections of endpoints.")
    local active = out:family("fairkeel_backend_active", "gauge", "Attempts that are open.")
    local endpoints = out:family("fairkeel_backend_endpoints", "gauge", "Endpoints by state.")

    local function traffic(name, own)
        local row = tallies:read(name)
        for series, numbers in pairs(row) do
            if tonumber(series) then
                out:sample(requests, ('%s,code="%s"'):format(own, series), numbers[1])
            end
        end
        out:histogram(time, own, TIME, row.time)
        return row
    end

    traffic("", labels("backend", ""))
    for name, backend in pairs(backends) do
        local own = labels("backend", name)
        local row, counts, open = traffic(name, own), census(backend)
        out:spend(#backend.endpoints)
        out:sample(retries, own, row.retries and row.retries[1] or 0)
        out:sample(ejections, own, row.ejections and row.ejections[1] or 0)
        out:sample(active, own, open)
        for _, state in ipairs(ENDPOINT_STATES) do
            out:sample(endpoints, ('%s,state="%s"'):format(own, state), counts[state] or 0)
        end
    end
end

---Counters come from the totals, since a report is missing while a new arbiter takes over.
---@param out fairkeel.Exposition
---@param policies table<string, fairkeel.Policy>
---@param sources {reports: table<string, table>, totals: fairkeel.Totals, waits: fairkeel.Tallies}
function M.policies(out, policies, sources)
    local seats = out:family("fairkeel_policy_seats", "gauge", "This proxy's seats.")
    local held = out:family("fairkeel_level_seats_held", "gauge", "Seats in use.")
    local nominal = out:family("fairkeel_level_seats_nominal", "gauge", "The level's own seats.")
    local waiting = out:family("fairkeel_level_waiting", "gauge", "Requests in its queues.")
    local admitted = out:family("fairkeel_level_admitted_total", "counter", "Requests let through.")
    local refused = out:family("fairkeel_level_refused_total", "counter", "Requests refused.")
    local wait = out:family("fairkeel_queue_wait_seconds", "histogram", "Of those that waited.")
    local totals = sources.totals
    for name, policy in pairs(policies) do
        local report, waits = sources.reports[name] or { levels = {} }, sources.waits:read(name)
        out:sample(seats, labels("policy", name), report.seats)
        for level in pairs(policy.levels) do
            local own, shown = labels("policy", name, "level", level), report.levels[level] or {}
            out:sample(held, own, shown.held)
            out:sample(nominal, own, shown.nominal)
            out:sample(waiting, own, shown.waiting)
            out:sample(admitted, own, totals:read(name, level, "admitted"))
            for _, reason in ipairs(REFUSALS) do
                local count = totals:read(name, level, reason)
                out:sample(refused, ('%s,reason="%s"'):format(own, reason), count)
            end
            out:histogram(wait, own, TIME, waits[level])
        end
    end
end

---@param out fairkeel.Exposition
---@param vitals fairkeel.Vitals
function M.proxy(out, vitals)
    local function gauge(name, help, value)
        out:sample(out:family(name, "gauge", help), "", value)
    end
    local function gauges(name, help, label, values)
        local family = out:family(name, "gauge", help)
        for key, value in pairs(values) do
            out:sample(family, labels(label, key), value)
        end
    end

    local problems, free, capacity = {}, {}, {}
    for subject in pairs(vitals.problems) do
        local kind = subject:match("%S*")
        problems[kind] = (problems[kind] or 0) + 1
    end
    for name, memory in pairs(vitals.memory) do
        free[name], capacity[name] = memory.free, memory.capacity
    end
    gauge("fairkeel_snapshot_version", "The snapshot that is served.", vitals.version)
    gauge("fairkeel_ready", "1 once there is all that serving takes.", vitals.is_ready and 1 or 0)
    gauge("fairkeel_fleet_proxies", "Proxies known, this one included.", vitals.proxies)
    gauge("fairkeel_workers", "Workers that take new requests.", vitals.workers)
    gauges("fairkeel_problem", "Problems that /status shows.", "kind", problems)
    gauges("fairkeel_dict_free_bytes", "Free pages of a shared dict.", "dict", free)
    gauges("fairkeel_dict_capacity_bytes", "The size of a shared dict.", "dict", capacity)
    gauges("fairkeel_connections", "Clients' connections.", "state", vitals.connections)
end

return M
