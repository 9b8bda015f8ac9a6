-- `luajit dispatch.lua WAITERS FLOWS SEATS STEPS` keeps a queue at that length, and prints the
-- CPU time of a step in microseconds, then three readings of memory in bytes.
local Scheduler = require("fairkeel.flow.scheduler")
local divide = require("fairkeel.flow.limits").divide

local WAITERS, FLOWS = tonumber(arg[1]), tonumber(arg[2])
local SEATS, STEPS = tonumber(arg[3]), tonumber(arg[4])
local MEAN_SERVICE_S = 0.05
local ROOMY = WAITERS + SEATS
local LEVELS = {
    ["catch-all"] = {
        shares = 1,
        lendable = 100,
        priority = 0,
        depth = 1,
        queue = ROOMY,
        waiters = ROOMY,
    },
}

local running, now, asked = {}, 0, 0
local scheduler = Scheduler.new(
    LEVELS,
    { seats = SEATS, levels = divide(LEVELS, SEATS), rooms = {} },
    {
        grant = function(_, ticket)
            running[#running + 1] = ticket
        end,
        refuse = function(_, _, reason)
            error("a waiter was refused: " .. reason)
        end,
    }
)

local function ask(key)
    asked = asked + 1
    local ticket =
        { level_name = "catch-all", backend = "app", flow = { key }, width = 1, order = asked }
    scheduler:ask(ticket, now)
end

-- A random one, so that service times differ and the flows change places.
local function finish_one()
    local index = math.random(#running)
    local ticket = running[index]
    running[index] = running[#running]
    running[#running] = nil
    now = now + MEAN_SERVICE_S / SEATS
    Scheduler.finish(ticket, now)
    scheduler:dispatch(now)
    return ticket.flow[1]
end

local function step_us()
    local started = os.clock()
    for _ = 1, STEPS do
        ask(finish_one())
    end
    return (os.clock() - started) / STEPS * 1e6
end

local function bytes()
    jit.flush() -- compiled traces count as memory too
    -- LuaJIT's table of strings only halves with each collection.
    for _ = 1, 10 do
        collectgarbage()
    end
    return collectgarbage("count") * 1024
end

math.randomseed(1)
local empty = bytes()
for index = 1, WAITERS + SEATS do
    ask("tenant-" .. index % FLOWS)
end
step_us() -- lets LuaJIT compile
local cost_us, full = step_us(), bytes()
assert(#running == SEATS and scheduler.levels["catch-all"].wanted == WAITERS)
for _ = 1, WAITERS do
    finish_one()
end
local unqueued = bytes()
for _ = 1, SEATS do
    finish_one()
end
print(cost_us, full - empty, unqueued - empty, bytes() - empty)
