-- A request's way through its flow policy: being classified, waiting, and being refused.
local Seating = require("fairkeel.balancer.seating")
local clock = require("fairkeel.edge.platform").clock
local request = require("fairkeel.edge.request")
local retry_after = require("fairkeel.flow.retry_after")
local rules = require("fairkeel.flow.rules")
local semaphore = require("ngx.semaphore")

local var = ngx.var

local LONGEST_PAUSE_S = 0.016

local M = {}

---@param worker fairkeel.Worker
---@param pass fairkeel.Pass
---@param reason fairkeel.Refusal
local function refuse(worker, pass, reason)
    local usher, policy = worker.usher, pass.policy
    usher:leave(pass)
    if reason == "time-out" then
        usher.totals:add(policy.name, pass.level_name, reason)
    end
    local level = policy.name .. " " .. pass.level_name
    ngx.header["Retry-After"] = retry_after(usher.dict, level, clock(), math.random)
    if policy.headers then
        ngx.header["X-Fairkeel-Refusal"] = reason
    end
    return ngx.exit(ngx.HTTP_TOO_MANY_REQUESTS)
end

---@param policy fairkeel.Policy
---@param backend string
---@param view fairkeel.Request
---@return fairkeel.Pass
local function new_pass(policy, backend, view)
    local schema, flow = rules.classify(policy, view, request.tools)
    return {
        id = 0,
        state = "ended",
        generation = 0,
        policy = policy,
        policy_name = policy.name,
        schema = schema,
        level_name = schema.level.name,
        backend = backend,
        width = schema.width,
        flow_text = flow,
        arrived_at = clock(),
        is_repeated = false,
        is_dry = policy.dry_run,
    }
end

---A request that is sent on within nginx keeps what it holds, if that covers the new backend.
---@param pass? fairkeel.Pass
---@param policy fairkeel.Policy
---@param backend string
---@return boolean
local function covers(pass, policy, backend)
    return pass ~= nil
        and pass.state ~= "ended"
        and pass.policy_name == policy.name
        and (pass.backend == backend or not policy.rooms[backend])
end

---Returns once the request may run, and ends it otherwise.
---@param worker fairkeel.Worker
---@param attempts fairkeel.Attempts
---@param policy fairkeel.Policy
---@param view fairkeel.Request
function M.admit(worker, attempts, policy, view)
    local usher, backend = worker.usher, attempts.backend.name
    if covers(attempts.pass, policy, backend) then
        return
    elseif attempts.pass then
        usher:leave(attempts.pass)
    end
    local pass = new_pass(policy, backend, view)
    attempts.pass = pass
    usher:enter(pass)
    if policy.headers then
        ngx.header["X-Fairkeel-Flow-Schema"] = pass.schema.name
        ngx.header["X-Fairkeel-Priority-Level"] = pass.level_name
    end
    if pass.state == "waiting" then
        local bell = assert(semaphore.new())
        pass.bell = bell
        bell:wait(pass.schema.level.timeout)
        pass.bell = nil
    end
    if pass.state ~= "running" then
        return refuse(worker, pass, pass.refusal or "time-out")
    end
    usher.totals:add(policy.name, pass.level_name, "admitted")
end

---With `seatsPerEndpoint`, opens the next attempt here, where the request can still wait for an
---endpoint with room. Admission has counted the seats, so it rarely has to.
---@param worker fairkeel.Worker
---@param attempts fairkeel.Attempts
---@param since number When the wait began.
---@return boolean is_open If not, and the request has not been refused, it has nowhere to go.
function M.seat(worker, attempts, since)
    local pass, seating = assert(attempts.pass), assert(attempts.seating)
    local deadline, pause_s = since + pass.schema.level.timeout, 0.001
    repeat
        local endpoint = attempts.endpoint
        if endpoint and not attempts.backend.by_peer[endpoint.peer] then
            attempts:withdraw()
        end
        if
            not (
                attempts.endpoint
                or attempts:next(clock(), deadline - clock())
                or attempts.is_full
            )
        then
            return false
        elseif attempts.endpoint and seating:is_seated() then
            attempts.is_prepared = true
            return true
        end
        ngx.sleep(pause_s)
        pause_s = math.min(2 * pause_s, LONGEST_PAUSE_S)
    until clock() >= deadline
    attempts:withdraw()
    refuse(worker, pass, "time-out")
    return false
end

---@param attempts fairkeel.Attempts
---@param policy? fairkeel.Policy The backend's, as it is now.
function M.confine(attempts, policy)
    local pass, capacity =
        attempts.pass, policy and not policy.dry_run and policy.seats_per_endpoint
    if pass and capacity then
        local width, is_exempt = math.min(pass.width, capacity), pass.schema.level.exempt
        attempts.seating = Seating.new(attempts.backend, width, capacity, is_exempt)
    end
end

---@return boolean
function M.is_event_stream()
    return (var.upstream_http_content_type or ""):lower():find("text/event-stream", 1, true) ~= nil
end

---@param worker fairkeel.Worker
---@param attempts fairkeel.Attempts
---@param pass fairkeel.Pass
function M.on_response(worker, attempts, pass)
    local streams = pass.schema.streams
    local is_released = streams ~= "hold" and ngx.status == ngx.HTTP_SWITCHING_PROTOCOLS
        or streams == "release" and M.is_event_stream()
    if is_released then
        if attempts.seating then
            attempts.seating:release()
        end
        worker.usher.desk:unseat(pass)
    end
end

return M
