-- The leader's loop that exchanges load reports with the fleet, and demand for grants.
local Exchange = require("fairkeel.fleet.exchange")
local Holder = require("fairkeel.grants.holder")
local Job = require("fairkeel.edge.job")
local Summary = require("fairkeel.fleet.summary")
local Trade = require("fairkeel.grants.trade")
local View = require("fairkeel.fleet.view")
local clock = require("fairkeel.edge.platform").clock
local files = require("fairkeel.edge.files")
local redis = require("fairkeel.edge.redis")
local semaphore = require("ngx.semaphore")

local STEPS_PER_CONNECTION = 5000
local MEAN_STEP_S = 0.1

---@class fairkeel.Reporter: fairkeel.Duty
---@field private worker fairkeel.Worker
---@field listener fairkeel.Listener Hears that there are new grants.
---@field private id string
---@field private holder fairkeel.Holder
---@field private bell table
---@field private exchange fairkeel.FleetExchange
---@field private job fairkeel.Job
---@field private stopped boolean
local Reporter = {}
Reporter.__index = Reporter

---Containers that start together can have the same pid and time, and so the same random numbers.
---@param name string
---@return string
local function new_id(name)
    return ngx.md5(name .. math.random()):sub(1, 16)
end

---@param options fairkeel.Options
---@return string?
local function grant_file(options)
    return options.state_file and options.state_file .. ".grant"
end

---Takes up the saved id, so that a restarted proxy finds its grant in Redis.
---@param options fairkeel.Options
function Reporter.restore(options)
    local path = grant_file(options)
    local id, grant = Holder.read_saved(path and files.read(path) or "")
    if id and options.dicts.workers:safe_add("proxy_id", id) then
        options.dicts.flow:safe_set("saved grant", grant)
    end
end

---@param worker fairkeel.Worker
---@param holder fairkeel.Holder
---@return fairkeel.Reporter
function Reporter.new(worker, holder)
    local options, bell = worker.options, assert(semaphore.new())
    -- The id outlives reloads and leaders, so that a proxy is never counted twice.
    options.dicts.workers:safe_add("proxy_id", new_id(options.name))
    local id = options.dicts.workers:get("proxy_id")
    local self = setmetatable(
        { worker = worker, id = id, holder = holder, bell = bell, stopped = false },
        Reporter
    )
    self.exchange = Exchange.new(id, options.name, function()
        return worker.usher:status()
    end, worker.problems)
    self.listener = {
        key = "fairkeel:bell",
        hear = function()
            self:ring()
        end,
    }
    self.job = Job.new(0.25, function()
        self:report()
    end)
    return self
end

---@package
function Reporter:ring()
    if self.bell:count() < 1 then
        self.bell:post()
    end
end

---@private
---@param grant? string
function Reporter:adopt(grant)
    if self.stopped or not self.holder:offer(grant) then
        return
    end
    -- At once, since a first grant makes the proxy ready.
    self.worker.usher:review()
    self:ring()
    local path = grant_file(self.worker.options)
    if path then
        local _, err = files.replace(path, self.holder:dump(self.id))
        self.worker.problems:set("grant_file", err and "cannot save the grant: " .. err)
    end
end

---The saved grant may since have gone to others, so it serves only if Redis cannot say.
---@private
function Reporter:resume()
    if self.holder.grant.epoch == 0 then
        self:adopt(self.worker.usher.dict:get("saved grant"))
    end
end

---@package
---@param call fairkeel.Call
function Reporter:converse(call)
    local worker, trade, was_rung = self.worker, Trade.new(self.id), false
    local dict = worker.options.dicts.state
    self.exchange:rewind()
    for _ = 1, STEPS_PER_CONNECTION do
        if self.stopped then
            return
        end
        local now, held = clock(), Summary.merge(dict, worker.roster:members())
        local sight, presented = self.exchange:step(call, held, worker.catalog.backends, now)
        if sight then
            View.post(dict, sight, now)
            worker.problems:set("fleet", nil)
        end
        if next(worker.catalog.rules.policies) then
            local epoch, is_due = self.holder.grant.epoch, presented or was_rung
            local grant, is_forgotten = trade:step(call, epoch, worker.usher:demand(), is_due)
            self:adopt(grant)
            if is_forgotten then
                self:resume()
            end
        end
        was_rung = self.bell:wait(MEAN_STEP_S * (0.75 + math.random() / 2)) == true
    end
end

---@package
function Reporter:report()
    local failure = redis.session(self.worker.options, function(call)
        self:converse(call)
    end)
    if failure and not self.stopped then
        self.worker.problems:set("fleet", "counting alone: " .. failure)
        self:resume()
    end
end

function Reporter:tick()
    self.job:start_if_due()
end

function Reporter:stop()
    self.stopped = true
end

return Reporter
