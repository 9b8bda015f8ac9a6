-- One worker's shared state, and the timer that keeps it current until its last request ends.
local Catalog = require("fairkeel.sync.catalog")
local Leader = require("fairkeel.edge.leader")
local Ledger = require("fairkeel.counts.ledger")
local Peers = require("fairkeel.balancer.peers")
local Problems = require("fairkeel.telemetry.problems")
local Roster = require("fairkeel.counts.roster")
local Shelf = require("fairkeel.sync.shelf")
local platform = require("fairkeel.edge.platform")

local clock = platform.clock

-- Bounds how long a change takes to reach every worker.
local TICK_S = 0.025
local BEAT_S = 0.25
local FULL_SHOWN_FOR_S = 10

---@class fairkeel.Worker
---@field options fairkeel.Options
---@field catalog fairkeel.Catalog
---@field roster fairkeel.Roster
---@field problems fairkeel.Problems
---@field requests table<number, fairkeel.Attempts> Those that are open.
---@field has_left boolean It is exiting, held nothing, and no timer runs.
---@field private ledger fairkeel.Ledger
---@field private leader? fairkeel.Leader
---@field private beat_at number
---@field private is_winding_down? boolean
local Worker = {}
Worker.__index = Worker

---@param options fairkeel.Options
---@return fairkeel.Worker
function Worker.start(options)
    math.randomseed(ngx.now() * 1000 + ngx.worker.pid() * 2 ^ 20)
    local dicts = options.dicts
    local roster = Roster.join({
        dict = dicts.workers,
        clock = clock,
        pid = ngx.worker.pid(),
        on_loss = function()
            Ledger.raise_epoch(dicts.workers)
        end,
    })
    local ledger = Ledger.new({
        dict = dicts.counts,
        control = dicts.workers,
        clock = clock,
        ttl_s = options.count_ttl_s,
    }, roster:members())
    local deps = { peers = Peers.new(ledger), random = math.random }
    local self = setmetatable({
        options = options,
        roster = roster,
        ledger = ledger,
        catalog = Catalog.new(Shelf.new(dicts.config), deps),
        problems = Problems.new(dicts.workers, platform.warn),
        requests = {},
        has_left = false,
        beat_at = 0,
    }, Worker)
    self:tick()
    assert(ngx.timer.every(TICK_S, Worker.on_timer, self))
    return self
end

---@private
function Worker:beat()
    local me, ledger, head = self.roster.me, self.ledger, self.catalog.head
    me.version, me.compiled = head and head.version or 0, self.catalog.compiled
    for _, member in ipairs(ledger:keep(self.roster)) do
        platform.warn(("worker %d is gone; recounting without it"):format(member.pid))
    end
    if ledger.refused > 0 then
        ledger.refused = 0
        local message = "the fairkeel_counts dict is full, so workers count some endpoints "
            .. "alone; raise --dict-size"
        self.problems:set("counts", message, FULL_SHOWN_FOR_S)
    end
    self.beat_at = clock() + BEAT_S
end

---@private
function Worker:lead()
    local roster = self.roster
    if not roster.me.draining and roster:lead() then
        self.leader = self.leader
            or Leader.new(self.options, self.problems, function()
                return roster:is_leader()
            end)
        self.leader:tick()
    elseif self.leader then
        self.leader:stop()
        self.leader = nil
        roster:resign()
    end
end

---Catches up with the snapshot and with the other workers.
function Worker:follow()
    if self.catalog:follow() or clock() >= self.beat_at or self.ledger:is_recounting() then
        self:beat()
    end
end

---@private
function Worker:tick()
    self:follow()
    self:lead()
end

---@private
---@param self fairkeel.Worker
function Worker.on_timer(_, self)
    if not ngx.worker.exiting() then
        self:tick()
        return
    end
    -- An exiting worker may start no more timers, but one that already runs may sleep.
    if self.is_winding_down then
        return
    end
    self.is_winding_down, self.roster.me.draining, self.beat_at = true, true, 0
    while true do
        local ok, err = pcall(self.tick, self)
        if not ok then
            ngx.log(ngx.ERR, "fairkeel: ", err)
        end
        if next(self.requests) == nil then
            break
        end
        ngx.sleep(TICK_S)
    end
    self.roster:leave()
    self.is_winding_down, self.has_left = false, true
end

---For a request that arrives after `has_left`, on a connection that was accepted before.
function Worker:come_back()
    self.has_left, self.beat_at = false, 0
    self:follow()
    ngx.timer.at(0, Worker.on_timer, self)
end

return Worker
