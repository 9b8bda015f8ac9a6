-- One worker's shared state, and the timer that keeps it current until its last request ends.
local Catalog = require("fairkeel.sync.catalog")
local Leader = require("fairkeel.edge.leader")
local Ledger = require("fairkeel.counts.ledger")
local Meter = require("fairkeel.telemetry.meter")
local Peers = require("fairkeel.balancer.peers")
local Pools = require("fairkeel.balancer.pools")
local Prober = require("fairkeel.edge.prober")
local Problems = require("fairkeel.telemetry.problems")
local Reporter = require("fairkeel.edge.reporter")
local Roster = require("fairkeel.counts.roster")
local Shelf = require("fairkeel.sync.shelf")
local Summary = require("fairkeel.fleet.summary")
local Usher = require("fairkeel.edge.usher")
local View = require("fairkeel.fleet.view")
local filter_tools = require("fairkeel.edge.filter_tools")
local handshake = require("fairkeel.edge.handshake")
local platform = require("fairkeel.edge.platform")
local questions = require("fairkeel.edge.questions")

local clock = platform.clock

-- Bounds how long a change takes to reach every worker.
local TICK_S = 0.025
local BEAT_S = 0.25

---Work that the leader does for all workers.
---@class fairkeel.Duty
---@field tick fun(self)
---@field stop fun(self)

---@class fairkeel.Worker
---@field options fairkeel.Options
---@field catalog fairkeel.Catalog
---@field keyring fairkeel.Keyring
---@field pools fairkeel.Pools
---@field roster fairkeel.Roster
---@field fleet fairkeel.View
---@field usher fairkeel.Usher
---@field problems fairkeel.Problems
---@field faults fairkeel.Problems Those that fail requests, which nginx's default log level shows.
---@field requests table<number, fairkeel.Attempts> Those that are open.
---@field exchanges table<number, fairkeel.Exchange> The open requests of routes with filters.
---@field routes table<number, fairkeel.Route> Of the open requests whose end will ask for it.
---@field meter? fairkeel.Meter
---@field has_left boolean It is exiting, held nothing, and no timer runs.
---@field private ledger fairkeel.Ledger
---@field private peers fairkeel.Peers
---@field private summary fairkeel.Summary
---@field private duties? fairkeel.Duty[]
---@field package state_is_full? boolean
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
    local meter = options.metrics_dict
        and Meter.new(options.metrics_dict, dicts.workers, options.nginx_metrics)
    local self = setmetatable({
        options = options,
        roster = roster,
        ledger = ledger,
        peers = Peers.new(ledger),
        fleet = View.new(dicts.state),
        summary = Summary.new(dicts.state, roster.me.id),
        problems = Problems.new(dicts.workers, platform.warn),
        faults = Problems.new(dicts.workers, platform.complain),
        pools = Pools.new(options.spare_upstreams),
        requests = {},
        exchanges = {},
        routes = {},
        meter = meter,
        has_left = false,
        beat_at = 0,
    }, Worker)
    self.catalog = Catalog.new(Shelf.new(dicts.config), {
        peers = self.peers,
        fleet = self.fleet,
        dict = dicts.state,
        on_full = function()
            self.state_is_full = true
        end,
        on_ejection = meter and function(backend)
            meter:ejection(backend)
        end,
        log = platform.warn,
        clock = clock,
        random = math.random,
    }, filter_tools(options, ledger))
    self.keyring = handshake.new_keyring(self.catalog)
    self.usher = Usher.new(self)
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
        self.problems:note_full("counts", "workers count some endpoints alone")
    end
    if self.state_is_full then
        self.state_is_full = false
        self.problems:note_full("state", "ejection and fleet counts may lag")
    end
    self.beat_at = clock() + BEAT_S
end

---@private
function Worker:step_down()
    for _, duty in ipairs(self.duties or {}) do
        duty:stop()
    end
    self.duties = nil
    self.usher:leave_office()
    self.roster:resign()
end

---@private
function Worker:lead()
    local roster = self.roster
    -- After a pause the place has lapsed, and its duties have dropped what they heard meanwhile.
    if self.duties and not roster:is_leader() then
        self:step_down()
    end
    if not roster:lead() then
        return self.duties and self:step_down()
    end
    if not self.duties then
        local function holds_place()
            return roster:is_leader()
        end
        local reporter = Reporter.new(self, self.usher:take_office())
        local listeners = { reporter.listener, questions(self) }
        local leader = Leader.new(self.options, self.problems, holds_place, listeners)
        self.duties = { leader, reporter, Prober.new(self.catalog) }
    end
    for _, duty in ipairs(self.duties) do
        duty:tick()
    end
end

---Catches up with the snapshot and with the other workers.
function Worker:follow()
    if self.catalog:follow() or clock() >= self.beat_at or self.ledger:is_recounting() then
        self:beat()
    end
end

---@private
---@param is_urgent? boolean
---@return boolean is_done
function Worker:flush_metrics(is_urgent)
    if not self.meter then
        return true
    end
    local is_done, is_full = self.meter:flush(self.catalog, clock(), is_urgent)
    if is_full then
        self.problems:note_full("metrics", "some series are missing")
    end
    return is_done
end

---@private
function Worker:tick()
    self:follow()
    self.fleet:follow()
    local fits = self.summary:keep({
        requests = self.requests,
        backends = self.catalog.backends,
        version = self.roster.me.version,
        moves = self.peers.moves,
        is_alone = self.fleet.others == 0,
    }, clock())
    self.state_is_full = self.state_is_full or not fits
    self:lead()
    self.usher:tick()
    self:flush_metrics()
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
    while next(self.requests) or next(self.exchanges) or not self:flush_metrics(true) do
        local ok, err = pcall(self.tick, self)
        if not ok then
            ngx.log(ngx.ERR, "fairkeel: ", err)
        end
        ngx.sleep(TICK_S)
    end
    self:step_down()
    self.usher.totals:flush()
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
