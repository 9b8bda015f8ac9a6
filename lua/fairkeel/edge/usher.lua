-- A worker's admission: its desk, the arbiter while it leads, and the polling between them.
-- Nothing can wake another worker, so each polls, but only while somebody may be waiting.
local Arbiter = require("fairkeel.flow.arbiter")
local Desk = require("fairkeel.flow.desk")
local Holder = require("fairkeel.grants.holder")
local Ledger = require("fairkeel.counts.ledger")
local Totals = require("fairkeel.flow.totals")
local clock = require("fairkeel.edge.platform").clock
local demand = require("fairkeel.grants.demand")
local report = require("fairkeel.flow.report")

local POLL_S = 0.001
local POLLS_PER_TIMER = 10000
local REPORT_EVERY_S = 0.1

---@class fairkeel.Usher
---@field desk fairkeel.Desk
---@field totals fairkeel.Totals
---@field dict fairkeel.Dict
---@field private worker fairkeel.Worker
---@field private arbiter? fairkeel.Arbiter
---@field private holder? fairkeel.Holder
---@field private router? fairkeel.Router The one that the waiters know of.
---@field private rules? fairkeel.Rules
---@field private is_polling boolean
---@field private report_at number
local Usher = {}
Usher.__index = Usher

---@param worker fairkeel.Worker
---@return fairkeel.Usher
function Usher.new(worker)
    local dict = worker.options.dicts.flow
    return setmetatable({
        worker = worker,
        dict = dict,
        desk = Desk.new(dict, worker.roster.me.id),
        totals = Totals.new(dict),
        is_polling = false,
        report_at = 0,
    }, Usher)
end

---@return fairkeel.Holder
function Usher:take_office()
    local worker = self.worker
    local holder = Holder.new({
        dict = self.dict,
        catalog = worker.catalog,
        fleet = worker.fleet,
        clock = clock,
    })
    self.holder = holder
    self.arbiter = Arbiter.new({
        dict = self.dict,
        clock = clock,
        totals = self.totals,
        rules = function()
            worker:follow()
            return worker.catalog.rules
        end,
        limits = function(policy)
            return holder:limits(policy)
        end,
        members = function()
            return worker.roster:members()
        end,
        epoch = function()
            return worker.options.dicts.workers:get("epoch")
        end,
    })
    return holder
end

function Usher:leave_office()
    self.arbiter, self.holder = nil, nil
end

---@private
---@param step fun(arbiter: fairkeel.Arbiter)
function Usher:arbitrate(step)
    local arbiter = self.arbiter
    -- After a pause, another worker may lead before this one's tick has noticed.
    if arbiter and self.worker.roster:is_leader() then
        local ok, err = xpcall(step, debug.traceback, arbiter)
        if not ok then
            ngx.log(ngx.ERR, "fairkeel: ", err)
            arbiter:start_over()
        end
    end
    self.desk:collect()
end

---@private
---@return number? pause_s
function Usher:pause()
    return self.desk.waiting > 0 and POLL_S or self.arbiter and self.arbiter:pause()
end

---@private
---@param self fairkeel.Usher
function Usher.poll(_, self)
    for _ = 1, POLLS_PER_TIMER do
        local pause_s = self:pause()
        -- A worker that has left must be free to exit.
        if not pause_s or self.worker.has_left then
            self.is_polling = false
            return
        end
        ngx.sleep(pause_s)
        self:arbitrate(Arbiter.pass)
    end
    self.is_polling = false
    self:keep_polling()
end

---@private
function Usher:keep_polling()
    if not self.is_polling and self:pause() then
        self.is_polling = ngx.timer.at(0, Usher.poll, self) ~= nil
    end
end

---Afterwards the pass is running, waiting or refused, and `leave` must follow.
---@param pass fairkeel.Pass
function Usher:enter(pass)
    self.desk:enter(pass)
    if pass.state == "waiting" then
        self:arbitrate(Arbiter.pass)
        self:keep_polling()
    end
end

---@param pass fairkeel.Pass
function Usher:leave(pass)
    self.desk:leave(pass)
    if self.arbiter and self.arbiter:has_waiters() then
        self:arbitrate(Arbiter.pass)
    end
end

---Follows changes of the workers, the rules and the grant.
function Usher:review()
    self:arbitrate(Arbiter.review)
end

---@return string? report For the allocator; nil while not all workers have been heard.
function Usher:demand()
    self:review()
    local arbiter, holder = self.arbiter, self.holder
    if not (arbiter and holder and arbiter:knows_all()) then
        return nil
    end
    return demand.report(arbiter.stations, holder.grant.epoch)
end

---The seats of an endpoint that has left or is ejected are no longer the policy's. Were its
---requests to keep theirs, the other endpoints would idle until those had ended.
---@private
function Usher:free_stranded_seats()
    local now = clock()
    for _, attempts in pairs(self.worker.requests) do
        local endpoint, pass = attempts.endpoint, attempts.pass
        if attempts.seating and endpoint and pass then
            attempts.backend:review(now)
            if not attempts.backend.by_peer[endpoint.peer] then
                self.desk:unseat(pass)
            end
        end
    end
end

---@private
function Usher:publish()
    local arbiter, worker = self.arbiter, self.worker
    self.totals:flush()
    for _, station in pairs(arbiter and arbiter:knows_all() and arbiter.stations or {}) do
        if arbiter and station.has_changed then
            station.has_changed = false
            report.publish(arbiter, station)
        end
    end
    if self.desk.has_lost_mail then
        self.desk.has_lost_mail = false
        Ledger.raise_epoch(worker.options.dicts.workers)
        worker.problems:note_full("flow", "waiters may time out")
    end
    if arbiter then
        worker.problems:set("policy", worker.catalog.rules.problem)
    end
    if next(worker.catalog.rules.policies) then
        self:free_stranded_seats()
    end
end

---Has the waiters check that they are still in the right queue.
---@private
function Usher:rouse()
    local catalog = self.worker.catalog
    if catalog.router == self.router and catalog.rules == self.rules then
        return
    end
    self.router, self.rules = catalog.router, catalog.rules
    for _, attempts in pairs(self.worker.requests) do
        local bell = attempts.pass and attempts.pass.bell
        if bell then
            bell:post()
        end
    end
end

---@param arbiter fairkeel.Arbiter
local function review_briefly(arbiter)
    arbiter:review(true)
end

function Usher:tick()
    local is_due = clock() >= self.report_at
    self:rouse()
    self:arbitrate(is_due and Arbiter.review or review_briefly)
    self:keep_polling()
    if is_due then
        self.report_at = clock() + REPORT_EVERY_S
        self:publish()
    end
end

---@return table<string, table>
function Usher:status()
    return report.status(self.dict, self.worker.catalog.rules, self.totals)
end

return Usher
