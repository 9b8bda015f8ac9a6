local Machine = require("support.machine")

describe("the ledger", function()
    it("sums over workers, and refuses a release of what is not held", function()
        local machine = Machine.new()
        local one, two = machine:worker(), machine:worker()
        one.add("a", 2)
        assert.equal(5, two.add("a", 3))
        assert.equal(5, one.total("a"))
        assert.has_error(function()
            one.add("a", -3)
        end)
    end)

    it("collects idle entries and never held ones", function()
        local machine = Machine.new()
        local one, two = machine:worker(), machine:worker()
        one.add("held", 1)
        one.add("idle", 1)
        one.add("idle", -1)
        machine:pass(60, { one, two })
        assert.same({ "1:held" }, machine.counts:get_keys())
        assert.equal(1, two.total("held"))
    end)

    it("forgets a dead worker's share within four seconds, and its keys with it", function()
        local machine = Machine.new({ ttl_s = 1e6 })
        local dead, living = machine:worker(), machine:worker()
        dead.add("a", 5)
        dead.add("b", 1)
        living.add("a", 2)
        machine:pass(4, { living })
        assert.same({ 2, 0 }, { living.total("a"), living.total("b") })
        assert.equal(1, #machine.counts:get_keys())
    end)

    it("shows the whole total to a worker that starts just as a dead one is dropped", function()
        local machine = Machine.new({ ttl_s = 1e6 })
        local dead, living = machine:worker(), machine:worker()
        living.add("a", 2)
        local key = "member:" .. dead.roster.me.id
        local record = machine.control:get(key)
        machine:pass(4, { living })
        -- The newcomer's reading of the roster still has the record.
        machine.control:safe_set(key, record)
        assert.equal(3, machine:worker().add("a", 1))
        assert.equal(3, living.total("a"))
    end)

    it("blames nobody when the whole machine was paused", function()
        local machine = Machine.new({ ttl_s = 1e6 })
        local one, two = machine:worker(), machine:worker()
        one.beat()
        machine.now = 100
        one.beat()
        two.beat()
        assert.equal(1, machine.control:get("epoch"))
    end)

    it("repairs entries that lapsed under their owners", function()
        local machine = Machine.new()
        local one, two = machine:worker(), machine:worker()
        one.add("a", 3)
        two.add("a", 4)
        machine.counts.items = {}
        assert.equal(2, one.add("a", -1))
        machine:pass(2, { one, two })
        assert.same({ 6, 6 }, { one.total("a"), two.total("a") })
    end)

    it("counts alone in a full dict, and shares again when there is room", function()
        local machine = Machine.new({ room = 1 })
        local one, two = machine:worker(), machine:worker()
        one.add("a", 1)
        one.add("b", 3)
        assert.same({ 1, 3, 0 }, { two.total("a"), one.total("b"), two.total("b") })
        assert.equal(1, one.ledger.refused)
        one.add("a", -1)
        one.add("b", -1)
        machine:pass(8, { one, two })
        assert.equal(2, two.total("b"))
    end)
end)

-- Workers are coroutines that yield before every dict call, so they interleave, and die, at any
-- point where a process could.
describe("under any interleaving of workers, deaths and starts", function()
    local NAMES = { "a", "b", "c" }

    local function interruptible(dict)
        return setmetatable({}, {
            __index = function(_, method)
                return function(_, ...)
                    coroutine.yield()
                    return dict[method](dict, ...)
                end
            end,
        })
    end

    local function spawn(machine, world)
        -- `sure` is what it holds leaving out the change in progress.
        local process = { sure = { a = 0, b = 0, c = 0 } }
        process.step = coroutine.wrap(function()
            local worker, beat_at = machine:worker(interruptible), 0
            for _ = 1, 1e6 do
                local name = NAMES[math.random(#NAMES)]
                if machine.now >= beat_at then
                    beat_at = machine.now + math.random() / 4
                    worker.beat()
                elseif world.quiet then
                    process.seen = { worker.total("a"), worker.total("b"), worker.total("c") }
                elseif process.sure[name] > 0 and math.random() < 0.45 then
                    process.sure[name] = process.sure[name] - 1
                    worker.add(name, -1)
                else
                    local total = worker.add(name, 1)
                    process.sure[name] = process.sure[name] + 1
                    assert.is_true(total >= world.held(name), "a total was too low")
                end
            end
        end)
        return process
    end

    for seed = 1, 12 do
        it("no total is too low, and all end exact (seed " .. seed .. ")", function()
            math.randomseed(seed)
            local machine, processes, world = Machine.new({ ttl_s = 3600 }), {}, {}
            function world.held(name)
                local sum = 0
                for _, process in ipairs(processes) do
                    sum = sum + process.sure[name]
                end
                return sum
            end
            for i = 1, 3 do
                processes[i] = spawn(machine, world)
            end
            for step = 1, 30000 do
                world.quiet = step > 22000
                machine.now = machine.now + 0.001
                local i = math.random(#processes)
                if not world.quiet and math.random(900) == 1 then
                    processes[i] = spawn(machine, world)
                end
                processes[i].step()
            end
            assert.is_true(machine.control:get("epoch") > 5)
            for _, process in ipairs(processes) do
                assert.same({ world.held("a"), world.held("b"), world.held("c") }, process.seen)
            end
        end)
    end
end)
