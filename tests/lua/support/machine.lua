-- One proxy's workers on fake dicts and a fake clock.
local Dict = require("support.fake_dict")
local Ledger = require("fairkeel.counts.ledger")
local Peers = require("fairkeel.balancer.peers")
local Roster = require("fairkeel.counts.roster")
local View = require("fairkeel.fleet.view")

local Machine = {}
Machine.__index = Machine

function Machine.new(options)
    options = options or {}
    local self = setmetatable({ now = 0, ttl_s = options.ttl_s or 0.001 }, Machine)
    self.clock = function()
        return self.now
    end
    self.control, self.counts = Dict.new(self.clock), Dict.new(self.clock, options.room)
    self.state, self.log = Dict.new(self.clock), {}
    return self
end

-- `wrap` may put something between the worker and each dict.
function Machine:worker(wrap)
    local control = wrap and wrap(self.control) or self.control
    local roster = Roster.join({
        dict = control,
        clock = self.clock,
        pid = 1,
        on_loss = function()
            Ledger.raise_epoch(control)
        end,
    })
    local ledger = Ledger.new({
        dict = wrap and wrap(self.counts) or self.counts,
        control = control,
        clock = self.clock,
        ttl_s = self.ttl_s,
    }, roster:members())
    local counters = setmetatable({}, {
        __index = function(kept, name)
            kept[name] = ledger:counter(name)
            return kept[name]
        end,
    })
    local worker = { roster = roster, ledger = ledger, counters = counters }
    function worker.add(name, amount)
        return ledger:add(counters[name], amount)
    end
    function worker.total(name)
        return ledger:total(counters[name])
    end
    function worker.beat()
        ledger:keep(roster)
    end
    worker.beat()
    return worker
end

-- What the backends of a new worker need.
function Machine:backend_deps()
    return {
        peers = Peers.new(self:worker().ledger),
        fleet = View.new(self.state),
        dict = self.state,
        on_full = error,
        log = function(message)
            table.insert(self.log, message)
        end,
        clock = self.clock,
        random = math.random,
    }
end

function Machine:pass(seconds, workers)
    for _ = 1, seconds * 4 do
        self.now = self.now + 0.25
        self.counts:flush_expired()
        for _, worker in ipairs(workers) do
            worker.beat()
        end
    end
end

return Machine
