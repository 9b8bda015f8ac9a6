-- Counters that a worker keeps in its own tables, and adds to the shared dict from its timer.
-- All the series of one subject, such as a backend, are one entry there. So a scrape needs one read
-- for each subject and no list of keys, and never sees half of a histogram.
local json = require("cjson").new()

local FLUSH_EVERY_S = 0.5
-- About a millisecond's work.
local NUMBERS_PER_TURN = 4000
local LOCK, LOCK_S = "metrics lock", 2

---@alias fairkeel.Row table<string, number[]> The numbers of each series.

---@class fairkeel.Tally
---@field series table<string|integer, number[]> What has not been flushed.
---@field subject string
---@field is_listed boolean

---Subjects of one kind.
---@class fairkeel.Tallies
---@field is_full? boolean Some subject has found no room.
---@field private dict fairkeel.Dict
---@field private locks fairkeel.Dict
---@field private prefix string
---@field private subjects table<string, any> Those that exist.
---@field private tallies table<string, fairkeel.Tally>
---@field private listed fairkeel.Tally[] Those with something to flush.
---@field private batch fairkeel.Tally[] Those whose turn has come.
---@field private flush_at number
local Tallies = {}
Tallies.__index = Tallies

---@param kind string
---@param dict fairkeel.Dict
---@param locks fairkeel.Dict One that is never full.
---@return fairkeel.Tallies
function Tallies.new(kind, dict, locks)
    return setmetatable({
        dict = dict,
        locks = locks,
        prefix = kind .. " ",
        subjects = {},
        tallies = {},
        listed = {},
        batch = {},
        flush_at = 0,
    }, Tallies)
end

---@param size integer
---@return number[]
local function zeros(size)
    local numbers = {}
    for i = 1, size do
        numbers[i] = 0
    end
    return numbers
end

---@param subject string
---@param series string|integer
---@param size integer
---@return number[] numbers To add to, at once. Only their first use allocates.
function Tallies:numbers(subject, series, size)
    local tally = self.tallies[subject]
    if not tally then
        tally = { series = {}, subject = subject, is_listed = false }
        self.tallies[subject] = tally
    end
    if not tally.is_listed then
        tally.is_listed, self.listed[#self.listed + 1] = true, tally
    end
    local numbers = tally.series[series]
    if not numbers then
        numbers = zeros(size)
        tally.series[series] = numbers
    end
    return numbers
end

---@param subject string
---@param series string|integer
---@param amount integer
function Tallies:add(subject, series, amount)
    local numbers = self:numbers(subject, series, 1)
    numbers[1] = numbers[1] + amount
end

---@param subject string
---@return fairkeel.Row
function Tallies:read(subject)
    local text = self.dict:get(self.prefix .. subject)
    return text and json.decode(text) or {}
end

---Drops the series of the subjects that have gone.
---@param subjects table<string, any> "" always exists.
function Tallies:keep_only(subjects)
    for subject in pairs(subjects ~= self.subjects and self.subjects or {}) do
        if not subjects[subject] then
            self.dict:delete(self.prefix .. subject)
            self.tallies[subject] = nil
        end
    end
    self.subjects = subjects
end

---@private
---@param tally fairkeel.Tally
---@return integer work
function Tallies:post(tally)
    local subject = tally.subject
    if subject ~= "" and not self.subjects[subject] then
        self.tallies[subject] = nil
        return 1
    end
    local row, work = self:read(subject), 0
    for series, numbers in pairs(tally.series) do
        local sums = row[tostring(series)] or {}
        row[tostring(series)] = sums
        for i = 1, #numbers do
            sums[i], numbers[i] = (sums[i] or 0) + numbers[i], 0
        end
    end
    for _, sums in pairs(row) do
        work = work + #sums
    end
    tally.is_listed = false
    if not self.dict:safe_set(self.prefix .. subject, json.encode(row)) then
        self.is_full = true
    end
    return work
end

---@param now number
---@return boolean
function Tallies:is_due(now)
    return self.batch[1] ~= nil or now >= self.flush_at
end

---Does a bounded part of what there is to do, unless another worker is at it.
---@param now number
---@return boolean is_done
function Tallies:flush(now)
    if not self.batch[1] then
        self.batch, self.listed, self.flush_at = self.listed, self.batch, now + FLUSH_EVERY_S
    end
    local batch, work = self.batch, 0
    if batch[1] and self.locks:safe_add(LOCK, true, LOCK_S) then
        while batch[1] and work < NUMBERS_PER_TURN do
            work = work + self:post(table.remove(batch))
        end
        self.locks:delete(LOCK)
    end
    return not (batch[1] or self.listed[1])
end

return Tallies
