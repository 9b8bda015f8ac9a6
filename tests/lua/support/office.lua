-- The desks of several workers and their arbiter, on one fake dict. A worker that is a coroutine
-- yields before every dict call, so it can be paused or killed wherever a process could.
local Arbiter = require("fairkeel.flow.arbiter")
local Desk = require("fairkeel.flow.desk")
local Dict = require("support.fake_dict")
local Totals = require("fairkeel.flow.totals")
local policies = require("support.policies")

local Office = {}
Office.__index = Office

function Office.new()
    local self = setmetatable({ now = 1000, epoch = 1, last_id = 0, members = {} }, Office)
    self.limits, self.editions = {}, 0
    self.clock = function()
        return self.now
    end
    self.dict = Dict.new(self.clock)
    self.totals = Totals.new(self.dict)
    self.shared = setmetatable({}, {
        __index = function(shared, method)
            shared[method] = function(_, key, value)
                self.pause()
                return self:call(method, key, value)
            end
            return shared[method]
        end,
    })
    return self
end

-- New rules, with the one policy "shop". Follow with `limit`.
function Office:publish(policy, backends)
    self.editions = self.editions + 1
    self.rules = policies.rules(policy, backends, "edition" .. self.editions)
    self.policy = self.rules.policies.shop
end

function Office:limit(seats, rooms)
    self.limits[self.policy] = policies.limits(self.policy.levels, seats, rooms)
    return self.limits[self.policy]
end

function Office.pause()
    if coroutine.isyieldable() then
        coroutine.yield()
    end
end

-- `refuses(key)`, if set, says whether the dict is too full for one more entry.
function Office:call(method, key, value)
    local dict = self.dict
    local grows = method == "rpush" or method:find("^safe") and dict:get(key) == nil
    if grows and self.refuses and self.refuses(key) then
        return nil, "no memory"
    elseif method ~= "get_keys" then
        return dict[method](dict, key, value)
    end
    local keys = {}
    for i, name in ipairs(dict:get_keys()) do
        table.insert(keys, math.random(i), name)
    end
    return keys
end

function Office:desk()
    self.last_id = self.last_id + 1
    self.members[self.last_id] = true
    return Desk.new(self.shared, self.last_id), self.last_id
end

-- What the roster does about a worker that has gone silent.
function Office:bury(id)
    self.epoch, self.members[id] = self.epoch + 1, nil
end

function Office:arbiter()
    local function read(field)
        self.pause()
        return self[field]
    end
    return Arbiter.new({
        dict = self.shared,
        clock = self.clock,
        totals = self.totals,
        rules = function()
            return read("rules")
        end,
        limits = function(policy)
            return self.limits[policy]
        end,
        members = function()
            local members = {}
            for id in pairs(read("members")) do
                members[#members + 1] = { id = id }
            end
            return members
        end,
        epoch = function()
            return read("epoch")
        end,
    })
end

-- A request: its `level`, `backend`, `flow` and `width`, under `policy` or else the newest.
function Office:pass(request)
    local policy = request.policy or self.policy
    local level = policy.levels[request.level or "catch-all"]
    return {
        id = 0,
        state = "ended",
        generation = 0,
        policy = policy,
        policy_name = policy.name,
        schema = { level = level },
        level_name = level.name,
        backend = request.backend or "api",
        width = math.min(request.width or 1, level.flow_seats or math.huge),
        flow_text = request.flow or "-",
        arrived_at = self.now,
        is_repeated = false,
        is_dry = policy.dry_run,
    }
end

return Office
