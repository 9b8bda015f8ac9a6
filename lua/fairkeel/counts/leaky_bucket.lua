-- A leaky bucket that all workers share, as one number: the time at which it will be empty.
--
-- A request moves that time on by one interval, in one atomic call. The time must not lag behind
-- the clock, and the dict has no atomic maximum. So the entry expires when its time comes, and the
-- next request's `incr` starts it at the present. That also frees what idle clients took.

-- Whole numbers of these stay exact in a double for 28 years.
local TICKS_PER_S = 1e7
local TICKS_PER_MS = TICKS_PER_S / 1000
local MOST_ROUNDS = 8

---@class fairkeel.RateSpec
---@field count integer
---@field period integer In seconds.
---@field burst integer How many requests a client may be ahead.

---@class fairkeel.LeakyBucket
---@field private dict fairkeel.Dict
---@field private clock fairkeel.Clock
---@field private interval integer
---@field private lead integer How far the time may be ahead when a request comes.
local LeakyBucket = {}
LeakyBucket.__index = LeakyBucket

---@param spec fairkeel.RateSpec
---@param dict fairkeel.Dict
---@param clock fairkeel.Clock
---@return fairkeel.LeakyBucket
function LeakyBucket.new(spec, dict, clock)
    local interval = math.floor(spec.period * TICKS_PER_S / spec.count)
    return setmetatable(
        { dict = dict, clock = clock, interval = interval, lead = spec.burst * interval },
        LeakyBucket
    )
end

---The dict cuts a TTL down to whole milliseconds, and takes 0 for ever.
---@param ticks number
---@return number seconds
local function ttl_of(ticks)
    return (math.ceil(ticks / TICKS_PER_MS) + 0.5) / 1000
end

---@private
---@return integer
function LeakyBucket:now()
    return math.floor(self.clock() * 1000 + 0.5) * TICKS_PER_MS
end

---Makes the entry expire at its time. Workers may do so out of order, so each looks again.
---@private
---@param key string
---@param empty_at? number
---@param round integer
function LeakyBucket:settle(key, empty_at, round)
    local left = empty_at and empty_at - self:now() or 0
    if left < -TICKS_PER_S then
        -- Expiry goes by the wall clock, which has been set back.
        self.dict:delete(key)
    elseif left > 0 then
        self.dict:expire(key, ttl_of(left))
        local latest = self.dict:get(key)
        if latest ~= empty_at and round < MOST_ROUNDS then
            self:settle(key, latest, round + 1)
        end
    end
end

---Writes nothing, so that a flood of refused requests cannot get in the way of one that is due.
---@param key string
---@return number seconds Until there is room; 0 if there is.
function LeakyBucket:wait(key)
    local beyond = (self.dict:get(key) or 0) - self:now() - self.lead
    return beyond > 0 and beyond / TICKS_PER_S or 0
end

---@param key string
---@return number? seconds As `wait`; only with 0 is anything taken. Nil if the dict has no room.
function LeakyBucket:take(key)
    local now, interval = self:now(), self.interval
    local empty_at = self.dict:incr(key, interval, now, ttl_of(interval))
    if not empty_at then
        return nil
    end
    local beyond = empty_at - interval - now - self.lead
    if beyond > 0 then
        self:give_back(key)
        return beyond / TICKS_PER_S
    end
    self:settle(key, empty_at, 1)
    return 0
end

---@param key string
function LeakyBucket:give_back(key)
    self:settle(key, self.dict:incr(key, -self.interval), 1)
end

return LeakyBucket
