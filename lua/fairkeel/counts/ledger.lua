-- Counts that are shared by all workers and cannot drift.
--
-- The truth is what each worker holds in its own memory. The dict has only the sums, under
-- "<epoch>:<name>", so taking or releasing is one atomic call. Nobody ever subtracts on behalf
-- of a dead worker, whose last step is unknown. Instead the living recount:
--
--   1. the epoch is raised, and each worker posts what it holds under the new epoch too;
--   2. once all have, each reads the new epoch;
--   3. once all do, they stop writing the old one.
--
-- So a total may be too high for a moment, by what the dead held, but is never too low.

-- An entry outlives its last renewal by this much more than the TTL. It is longer than a worker
-- may be silent, so an entry cannot lapse under a living owner, however short the TTL.
local GRACE_S = 5
local RENEW_EVERY_S = 1

---One counter's key in one epoch.
---@class fairkeel.Entry
---@field key string
---@field posted number This worker's part of the value; less than it holds if the dict is full.
---@field renew_at number
---@field lapsed? boolean The value is known to have lost something.

---@class fairkeel.Counter
---@field name string
---@field dict? fairkeel.Dict Where a passing counter is kept.
---@field held number By this worker.
---@field entry fairkeel.Entry In the epoch that is read.
---@field entries? table<integer, fairkeel.Entry> By epoch, during a recount.

---@class fairkeel.Ledger
---@field private joined integer The newest epoch that is written.
---@field private reading integer
---@field refused integer Writes that found the dict full.
---@field private oldest integer The oldest epoch that is written.
---@field private dict fairkeel.Dict
---@field private control fairkeel.Dict
---@field private clock fairkeel.Clock
---@field private lease_s number
---@field private counters table<string, fairkeel.Counter>
---@field private doubted boolean
local Ledger = {}
Ledger.__index = Ledger

---Starts a recount.
---@param control fairkeel.Dict
function Ledger.raise_epoch(control)
    control:safe_add("epoch", 1)
    control:incr("epoch", 1)
end

---@param members fairkeel.Member[]
---@param newest integer
---@return integer
local function oldest_read(members, newest)
    for _, member in ipairs(members) do
        if member.reading > 0 and member.reading < newest then
            newest = member.reading
        end
    end
    return newest
end

---@param epoch integer
---@param name string
---@return fairkeel.Entry
local function new_entry(epoch, name)
    return { key = epoch .. ":" .. name, posted = 0, renew_at = 0 }
end

---@class fairkeel.LedgerDeps
---@field dict fairkeel.Dict For the sums alone.
---@field control fairkeel.Dict For the epoch; it must never be full.
---@field clock fairkeel.Clock
---@field ttl_s number

---@param deps fairkeel.LedgerDeps
---@param members fairkeel.Member[] Read after this worker enrolled, which pauses any recount.
---@return fairkeel.Ledger
function Ledger.new(deps, members)
    deps.control:safe_add("epoch", 1)
    local newest = deps.control:get("epoch")
    local oldest = oldest_read(members, newest)
    -- The oldest reader may be dead and just being dropped, and then nobody writes its epoch.
    local reading = oldest
    for _, member in ipairs(members) do
        reading = math.max(reading, member.reading)
    end
    return setmetatable({
        dict = deps.dict,
        control = deps.control,
        clock = deps.clock,
        lease_s = deps.ttl_s + GRACE_S,
        -- Weak: a counter lives as long as a backend or a request refers to it.
        counters = setmetatable({}, { __mode = "v" }),
        joined = newest,
        reading = reading,
        oldest = oldest,
        refused = 0,
        doubted = false,
    }, Ledger)
end

---Makes an entry's value include `held`, and returns the total.
---@private
---@param counter fairkeel.Counter
---@param entry fairkeel.Entry
---@return number
function Ledger:post(counter, entry)
    local dict, held, key, now = counter.dict or self.dict, counter.held, entry.key, self.clock()
    local lease_s = counter.dict and RENEW_EVERY_S + GRACE_S or self.lease_s
    if now >= entry.renew_at then
        entry.renew_at = now + RENEW_EVERY_S
        dict:expire(key, lease_s)
    end
    local total = dict:incr(key, held - entry.posted)
    if not total then
        entry.lapsed = entry.lapsed or entry.posted > 0
        entry.posted = 0
        if held == 0 then
            return 0
        end
        if counter.dict then
            total = dict:incr(key, held, 0, lease_s)
        else
            -- incr could create the key itself, but would evict live counts to make room.
            dict:safe_add(key, 0, lease_s)
            total = dict:incr(key, held)
            self.refused = self.refused + (total and 0 or 1)
        end
        if not total then
            return held
        end
    end
    entry.posted = held
    if total < held then
        -- The entry lapsed under its owners, as after a jump of the wall clock.
        entry.lapsed = true
        return held
    end
    return total
end

---Gives a counter one entry for each epoch that is written.
---@private
---@param counter fairkeel.Counter
---@param known table<integer, fairkeel.Entry>
function Ledger:file(counter, known)
    local entries = {}
    for epoch = self.oldest, self.joined do
        local entry = known[epoch]
        if not entry then
            entry = new_entry(epoch, counter.name)
            if counter.held > 0 then
                self:post(counter, entry)
            end
        end
        entries[epoch] = entry
    end
    counter.entry = entries[self.reading]
    counter.entries = self.oldest < self.joined and entries or nil
end

---@param name string
---@return fairkeel.Counter
function Ledger:counter(name)
    local counter = self.counters[name]
    if not counter then
        counter = { name = name, held = 0, entry = new_entry(self.reading, name) }
        if self.oldest < self.joined then
            self:file(counter, { [self.reading] = counter.entry })
        end
        self.counters[name] = counter
    end
    return counter
end

---For names that clients choose, which could be any number. Its entry is kept apart from the
---others, expires soon after its last use, and may push out the oldest there.
---@param name string
---@param dict fairkeel.Dict
---@return fairkeel.Counter
function Ledger:passing_counter(name, dict)
    local counter = self:counter(name)
    counter.dict = dict
    return counter
end

---Takes (above zero) or gives back (below zero) a whole amount.
---@param counter fairkeel.Counter
---@param amount integer
---@return number total Over all workers, just after this change.
function Ledger:add(counter, amount)
    local held = counter.held + amount
    assert(held >= 0, "released more than was held")
    counter.held = held
    local read = counter.entry
    if counter.entries then
        for _, entry in pairs(counter.entries) do
            if entry ~= read then
                self:post(counter, entry)
            end
        end
    end
    local total = self:post(counter, read)
    -- Only here: an epoch that nobody reads is swept while slower workers still write it.
    if read.lapsed then
        read.lapsed, self.doubted = nil, true
    end
    return total
end

---@param counter fairkeel.Counter
---@return number total Over all workers.
function Ledger:total(counter)
    local entry = counter.entry
    local others = ((counter.dict or self.dict):get(entry.key) or 0) - entry.posted
    return others > 0 and others + counter.held or counter.held
end

---@private
---Keeps held entries from expiring, and posts those that found no room before.
function Ledger:renew()
    local now = self.clock()
    for _, counter in pairs(self.counters) do
        if counter.held > 0 and now >= counter.entry.renew_at then
            self:add(counter, 0)
        end
    end
end

---@return boolean
function Ledger:is_recounting()
    return self.doubted or self.oldest < self.control:get("epoch")
end

---@private
function Ledger:sweep()
    for _, key in ipairs(self.dict:get_keys(0)) do
        if tonumber(key:match("^%d+")) < self.oldest then
            self.dict:delete(key)
        end
    end
end

---Takes the next step of a recount.
---@private
---@param members fairkeel.Member[] The living workers, this one among them.
function Ledger:recount(members)
    if self.doubted then
        self.doubted = false
        Ledger.raise_epoch(self.control)
    end
    local joined, reading, oldest = self.joined, self.reading, self.oldest
    local all_joined, all_started = true, true
    for _, member in ipairs(members) do
        all_joined = all_joined and member.joined >= joined
        all_started = all_started and member.reading > 0
    end
    self.joined = self.control:get("epoch")
    self.reading = all_joined and joined or reading
    if all_started then
        self.oldest = math.max(oldest, oldest_read(members, reading))
    end
    if self.joined == joined and self.reading == reading and self.oldest == oldest then
        return
    end
    for _, counter in pairs(self.counters) do
        self:file(counter, counter.entries or { [reading] = counter.entry })
    end
    if self.oldest > oldest then
        self:sweep()
    end
end

---A worker's round of upkeep, due several times a second.
---@param roster fairkeel.Roster
---@return fairkeel.Member[] dropped The workers that this round gave up for dead.
function Ledger:keep(roster)
    local living, dropped = roster:watch()
    self:recount(living)
    self:renew()
    roster.me.joined, roster.me.reading = self.joined, self.reading
    roster:beat()
    return dropped
end

return Ledger
