-- /readyz, /status and /metrics.
local Exposition = require("fairkeel.telemetry.exposition")
local Holder = require("fairkeel.grants.holder")
local json = require("cjson").new()
local metrics = require("fairkeel.telemetry.metrics")
local status = require("fairkeel.telemetry.status")
local usage = require("fairkeel.edge.usage")

local CONNECTION_STATES = { "active", "reading", "writing", "waiting" }
local PAUSE_S = 0.001

local M = {}

---@param worker fairkeel.Worker
---@param members fairkeel.Member[]
---@return string? reason
local function not_ready(worker, members)
    -- A saved snapshot may be out of date, so it counts only once Redis has had its chance.
    if not worker.options.dicts.workers:get("asked_redis") then
        return "waiting for Redis"
    end
    if next(worker.catalog.rules.policies) and not Holder.has_grant(worker.options.dicts.flow) then
        return "waiting for a first grant from the control plane"
    end
    return status.not_ready(members, ngx.worker.count())
end

---@param worker fairkeel.Worker
---@return fairkeel.Memory
local function memory_of(worker)
    local dicts = { metrics = worker.options.metrics_dict, clients = ngx.shared.fairkeel_clients }
    for name, dict in pairs(worker.options.dicts) do
        dicts[name] = dict
    end
    return status.memory(dicts)
end

---@param worker fairkeel.Worker
function M.ready(worker)
    local reason = not_ready(worker, worker.roster:members())
    ngx.status = reason and ngx.HTTP_SERVICE_UNAVAILABLE or ngx.HTTP_OK
    ngx.header["Content-Type"] = "text/plain"
    ngx.say(reason or "ready")
end

---@param worker fairkeel.Worker
function M.status(worker)
    local members, catalog = worker.roster:members(), worker.catalog
    -- Never show older backends than the versions beside them.
    worker:follow()
    local head = catalog.head
    ngx.header["Content-Type"] = "application/json"
    ngx.say(json.encode({
        ready = not not_ready(worker, members),
        snapshot = head and { version = head.version, digest = head.digest },
        fleet = { name = worker.options.name, proxies = worker.fleet.others + 1 },
        workers = status.workers(members),
        policies = worker.usher:status(),
        problems = worker.problems:all(),
        memory = memory_of(worker),
        backends = ngx.var.arg_backends ~= "0" and status.backends(catalog.backends) or nil,
    }))
end

---@param worker fairkeel.Worker
---@return fairkeel.Vitals
local function vitals_of(worker)
    local members, head, connections = worker.roster:members(), worker.catalog.head, {}
    -- An nginx without the stub_status module has none of these.
    for _, state in ipairs(CONNECTION_STATES) do
        connections[state] = tonumber(ngx.var["connections_" .. state])
    end
    local workers = 0
    for _, member in ipairs(members) do
        workers = workers + (member.draining and 0 or 1)
    end
    return {
        version = head and head.version or 0,
        digest = head and head.digest,
        is_ready = not not_ready(worker, members),
        proxies = worker.fleet.others + 1,
        workers = workers,
        problems = worker.problems:all(),
        memory = memory_of(worker),
        connections = connections,
    }
end

local function pause()
    ngx.sleep(PAUSE_S)
end

---@param text string
local function write(text)
    ngx.print(text)
    ngx.flush(true)
end

---@param worker fairkeel.Worker
function M.metrics(worker)
    local meter, catalog, usher = worker.meter, worker.catalog, worker.usher
    ngx.header["Content-Type"] = "text/plain; version=0.0.4; charset=utf-8"
    if not meter then
        ngx.status = ngx.HTTP_NOT_FOUND
        return ngx.say("metrics are off; add `lua_shared_dict fairkeel_metrics 16m;` to nginx.conf")
    end
    worker:follow()
    local out, vitals = Exposition.new(pause), vitals_of(worker)
    metrics.proxy(out, vitals)
    local sources = { reports = usher:status(), totals = usher.totals, waits = meter.policies }
    metrics.policies(out, catalog.rules.policies, sources)
    metrics.backends(out, catalog.backends, meter.backends)
    if meter.nginx then
        meter.nginx:show_proxy(out, vitals, usage(worker.roster:members()))
        meter.nginx:show_requests(out, catalog)
    end
    out:send(write)
end

return M
