-- Active health checks: which probe is due, and what its result means.
local standing = require("fairkeel.health.standing")

-- The note outlasts a change of leader.
local NOTE_GRACE_S = 10

---@class fairkeel.Check
---@field backend fairkeel.Backend
---@field endpoint fairkeel.Endpoint
---@field spec fairkeel.HealthCheckSpec
---@field due_at number Infinite while a probe runs.
---@field against integer Results in a row that contradict its state.
---@field is_new boolean

---@class fairkeel.Checks
---@field private random fairkeel.Random
---@field private all fairkeel.Check[]
---@field private by_endpoint table<fairkeel.Endpoint, fairkeel.Check>
---@field private backends? table<string, fairkeel.Backend>
---@field private cursor integer
local Checks = {}
Checks.__index = Checks

---@param random fairkeel.Random
---@return fairkeel.Checks
function Checks.new(random)
    return setmetatable({ random = random, all = {}, by_endpoint = {}, cursor = 0 }, Checks)
end

---@param backend fairkeel.Backend
---@param endpoint fairkeel.Endpoint
---@return table
local function new_check(backend, endpoint)
    return { backend = backend, endpoint = endpoint, due_at = 0, against = 0, is_new = true }
end

---@param backends table<string, fairkeel.Backend> A new table after every change.
---@param now number
function Checks:follow(backends, now)
    if backends == self.backends then
        return
    end
    local all, by_endpoint = {}, {}
    for _, backend in pairs(backends) do
        local spec = backend.spec.health_check
        for _, endpoint in ipairs(spec and backend.endpoints or {}) do
            local check = self.by_endpoint[endpoint] or new_check(backend, endpoint)
            check.spec = spec --[[@as fairkeel.HealthCheckSpec]]
            if check.due_at < math.huge then
                check.due_at = math.min(check.due_at, now + check.spec.interval)
            end
            all[#all + 1], by_endpoint[endpoint] = check, check
        end
    end
    self.backends, self.all, self.by_endpoint = backends, all, by_endpoint
end

---Each is handed out again only after `record`.
---@param most integer
---@param now number
---@return fairkeel.Check[]
function Checks:take_due(most, now)
    local all, due = self.all, {}
    for _ = 1, #all do
        if #due >= most then
            break
        end
        self.cursor = self.cursor % #all + 1
        local check = all[self.cursor]
        if now >= check.due_at then
            check.due_at, due[#due + 1] = math.huge, check
        end
    end
    return due
end

---@param check fairkeel.Check
---@param fault? string Nil if the probe passed.
---@param now number
function Checks:record(check, fault, now)
    local backend, endpoint, spec = check.backend, check.endpoint, check.spec
    local board = backend.board
    local was_sick = board:read("sick", endpoint) ~= nil
    check.against = was_sick ~= (fault ~= nil) and check.against + 1 or 0
    -- An endpoint that has never passed gets no benefit of the doubt.
    local needed = was_sick and spec.rise or check.is_new and 1 or spec.fall
    local turns = check.against >= needed
    check.is_new, check.due_at = false, now + spec.interval * (0.9 + self.random(100) / 1000)

    local ttl_s = 2 * (spec.interval + spec.timeout) + NOTE_GRACE_S
    if not turns then
        if was_sick then
            board:prolong("sick", endpoint, ttl_s)
        end
        return
    end
    check.against = 0
    if was_sick then
        standing.begin_warming(backend, endpoint, now)
    end
    board:announce("sick", endpoint, not was_sick or nil, ttl_s)
    backend:report(endpoint, fault and "fails its health check: " .. fault or "is healthy again")
end

return Checks
