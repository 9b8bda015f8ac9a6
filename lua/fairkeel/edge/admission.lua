-- A request's way through its flow policy: being classified, waiting, and being refused.
local Seating = require("fairkeel.balancer.seating")
local answer = require("fairkeel.edge.answer")
local client = require("fairkeel.edge.client")
local clock = require("fairkeel.edge.platform").clock
local new_table = require("table.new")
local request = require("fairkeel.edge.request")
local retry_after = require("fairkeel.flow.retry_after")
local rules = require("fairkeel.flow.rules")
local semaphore = require("ngx.semaphore")
local variable = require("fairkeel.edge.platform").variable

local SHORTEST_PAUSE_S, LONGEST_PAUSE_S = 0.001, 0.016
local PASS_FIELDS = 16

---@class fairkeel.Pass
---@field waited_s? number

local M = {}

---@param worker fairkeel.Worker
---@param pass fairkeel.Pass
---@param reason fairkeel.Refusal
---@return integer status
local function refuse(worker, pass, reason)
    local usher, policy = worker.usher, pass.policy
    usher:leave(pass)
    pass.refusal = reason
    if reason == "time-out" then
        usher.totals:add(policy.name, pass.level_name, reason)
    end
    local level = policy.name .. " " .. pass.level_name
    ngx.header["Retry-After"] = retry_after(usher.dict, level, clock(), math.random)
    if policy.headers then
        ngx.header["X-Fairkeel-Refusal"] = reason
    end
    return ngx.HTTP_TOO_MANY_REQUESTS
end

---@param policy fairkeel.Policy
---@param backend string
---@param view fairkeel.Request
---@return fairkeel.Pass
local function new_pass(policy, backend, view)
    local schema, flow = rules.classify(policy, view, request.tools)
    local pass = new_table(0, PASS_FIELDS)
    pass.id, pass.state, pass.generation, pass.arrived_at = 0, "ended", 0, clock()
    pass.policy, pass.policy_name, pass.backend = policy, policy.name, backend
    pass.schema, pass.level_name, pass.width = schema, schema.level.name, schema.width
    pass.flow_text, pass.is_repeated, pass.is_dry = flow, false, policy.dry_run
    return pass
end

---A request that is sent on within nginx keeps what it holds, if that covers the new backend.
---@param pass fairkeel.Pass
---@param policy fairkeel.Policy
---@param backend string
---@return boolean
local function covers(pass, policy, backend)
    local waits_for_room = pass.state == "waiting" and policy.rooms[pass.backend]
    return pass.policy_name == policy.name
        and pass.is_dry == policy.dry_run
        and (pass.backend == backend or not (policy.rooms[backend] or waits_for_room))
end

---@param pass? fairkeel.Pass What the response is to name, if anything.
local function announce(pass)
    ngx.header["X-Fairkeel-Flow-Schema"] = pass and pass.schema.name
    ngx.header["X-Fairkeel-Priority-Level"] = pass and pass.level_name
end

---@param worker fairkeel.Worker
---@param pass fairkeel.Pass
local function give_up(worker, pass)
    worker.usher:leave(pass)
    announce(nil)
end

---The bell rings for an answer, and for a change of the routes or the rules.
---@param worker fairkeel.Worker
---@param pass fairkeel.Pass
---@param host string
---@param path string
---@param exchange? fairkeel.Exchange
---@return boolean is_covered If not, the request no longer belongs in this queue.
local function wait(worker, pass, host, path, exchange)
    local catalog, bell = worker.catalog, assert(semaphore.new())
    local deadline, is_covered = pass.arrived_at + pass.schema.level.timeout, true
    pass.bell = bell
    while is_covered and pass.state == "waiting" and clock() < deadline do
        bell:wait(math.max(deadline - clock(), SHORTEST_PAUSE_S))
        -- The arbiter may have answered by newer rules than this worker has seen.
        worker:follow()
        local route = catalog.router:match(host, path)
        local chooser = route and exchange and exchange:stands_for(route, path) and exchange
            or route
        local backend = chooser and chooser.backend or ""
        local policy = catalog.rules.by_backend[backend]
        is_covered = policy ~= nil and covers(pass, policy, backend)
    end
    pass.bell, pass.waited_s = nil, clock() - pass.arrived_at
    if worker.meter and not pass.refusal then
        worker.meter:wait(pass.policy_name, pass.level_name, pass.waited_s)
    end
    return is_covered
end

---Returns once the request may run, or must be routed again because the catalog has changed.
---Otherwise it ends the request.
---@param worker fairkeel.Worker
---@param attempts fairkeel.Attempts
---@param policy fairkeel.Policy
---@param view fairkeel.Request
function M.admit(worker, attempts, policy, view)
    local usher, backend, earlier = worker.usher, attempts.backend.name, attempts.pass
    if earlier and earlier.state ~= "ended" and covers(earlier, policy, backend) then
        return
    elseif earlier then
        give_up(worker, earlier)
    end
    local pass = new_pass(policy, backend, view)
    attempts.pass = pass
    usher:enter(pass)
    if policy.headers then
        announce(pass)
    end
    if pass.state == "waiting" then
        -- nginx watches for a hang-up from now on, but misses one that came with the request.
        if client.has_left() then
            return ngx.exit(client.CLOSED_REQUEST)
        elseif not wait(worker, pass, view.host, view.path, attempts.exchange) then
            return give_up(worker, pass)
        end
    end
    if pass.state ~= "running" then
        return answer.exit(worker, refuse(worker, pass, pass.refusal or "time-out"))
    end
    usher.totals:add(policy.name, pass.level_name, "admitted")
end

---With `seatsPerEndpoint`, opens the next attempt here, where the request can still wait for an
---endpoint with room. Admission has counted the seats, so it rarely has to.
---@param worker fairkeel.Worker
---@param attempts fairkeel.Attempts
---@param since number When the wait began.
---@return boolean is_open If not, and the request is not refused, it has nowhere to go.
---@return integer? refusal The status to end it with.
function M.seat(worker, attempts, since)
    local pass, pause_s = assert(attempts.pass), SHORTEST_PAUSE_S
    while not attempts:next(clock()) do
        if not attempts.is_full then
            return false
        elseif clock() >= since + pass.schema.level.timeout then
            attempts:close()
            return false, refuse(worker, pass, "time-out")
        end
        ngx.sleep(pause_s)
        pause_s = math.min(2 * pause_s, LONGEST_PAUSE_S)
    end
    attempts.is_prepared = true
    return true
end

---@param attempts fairkeel.Attempts
---@param policy fairkeel.Policy
function M.confine(attempts, policy)
    local pass, capacity = attempts.pass, not policy.dry_run and policy.seats_per_endpoint
    if pass and capacity then
        local width, is_exempt = math.min(pass.width, capacity), pass.schema.level.exempt
        attempts.seating = Seating.new(attempts.backend, width, capacity, is_exempt)
    end
end

---For a request that cannot wait. Whatever this says, `attempts.pass` must be left.
---@param worker fairkeel.Worker
---@param attempts fairkeel.Attempts
---@param policy fairkeel.Policy
---@param view fairkeel.Request
---@return boolean may_run
function M.admit_now(worker, attempts, policy, view)
    local pass = new_pass(policy, attempts.backend.name, view)
    attempts.pass = pass
    worker.usher:enter(pass)
    if pass.state ~= "running" then
        return false
    end
    worker.usher.totals:add(policy.name, pass.level_name, "admitted")
    M.confine(attempts, policy)
    return true
end

---@return boolean
function M.is_event_stream()
    return (variable("upstream_http_content_type") or ""):lower():find("text/event-stream", 1, true)
        ~= nil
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
