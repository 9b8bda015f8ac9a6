-- /readyz and /status.
local Holder = require("fairkeel.grants.holder")
local json = require("cjson").new()
local status = require("fairkeel.telemetry.status")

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
        memory = status.memory(worker.options.dicts),
        backends = ngx.var.arg_backends ~= "0" and status.backends(catalog.backends) or nil,
    }))
end

return M
