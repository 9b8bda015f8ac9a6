-- The leader's loop that exchanges load reports with the fleet.
local Exchange = require("fairkeel.fleet.exchange")
local Job = require("fairkeel.edge.job")
local Summary = require("fairkeel.fleet.summary")
local View = require("fairkeel.fleet.view")
local clock = require("fairkeel.edge.platform").clock
local redis = require("fairkeel.edge.redis")

local STEPS_PER_CONNECTION = 5000
local MEAN_STEP_S = 0.1

---@class fairkeel.Reporter: fairkeel.Duty
---@field private worker fairkeel.Worker
---@field private exchange fairkeel.Exchange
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

---@param worker fairkeel.Worker
---@return fairkeel.Reporter
function Reporter.new(worker)
    local options = worker.options
    -- The id outlives reloads and leaders, so that a proxy is never counted twice.
    options.dicts.workers:safe_add("proxy_id", new_id(options.name))
    local exchange = Exchange.new(options.dicts.workers:get("proxy_id"), options.name)
    local self = setmetatable({ worker = worker, exchange = exchange, stopped = false }, Reporter)
    self.job = Job.new(0.25, function()
        self:report()
    end)
    return self
end

---@package
function Reporter:report()
    local worker = self.worker
    local dict = worker.options.dicts.state
    self.exchange:rewind()
    local failure = redis.session(worker.options, function(call)
        for _ = 1, STEPS_PER_CONNECTION do
            if self.stopped then
                return
            end
            local now, held = clock(), Summary.merge(dict, worker.roster:members())
            local sight = self.exchange:step(call, held, worker.catalog.backends, now)
            if sight then
                View.post(dict, sight, now)
                worker.problems:set("fleet", nil)
            end
            ngx.sleep(MEAN_STEP_S * (0.75 + math.random() / 2))
        end
    end)
    if failure and not self.stopped then
        worker.problems:set("fleet", "counting alone: " .. failure)
    end
end

function Reporter:tick()
    self.job:start_if_due()
end

function Reporter:stop()
    self.stopped = true
end

return Reporter
