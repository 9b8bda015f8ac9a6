-- How workers and the arbiter talk: lists in the shared dict, one inwards and one for each worker.
--
-- Everything belongs to a term. When the arbiter changes, or anything may have been lost, a new
-- term begins, and every worker says again what it holds. So nothing is ever repaired.
local buffer = require("string.buffer").new()

local IDS_PER_WORKER = 2 ^ 36
local WORKERS = 2 ^ 14
local OPENINGS = 2 ^ 24
local SIGNALS = 4

---@class fairkeel.Mail
---@field term integer
---@field private dict fairkeel.Dict
---@field private inbox string
---@field private outboxes table<integer, string>
local Mail = {
    -- Signals to the arbiter.
    DONE = 0,
    UNSEAT = 1,
    SYNCED = 2,
    -- Signals to a worker.
    GRANT = 0,
    QUEUE_FULL = 1,
    CONCURRENCY_LIMIT = 2,
}
Mail.__index = Mail

---A request, as its worker describes it.
---@class fairkeel.Notice: fairkeel.Claim
---@field id integer
---@field state "waiting"|"running"|"unseated"|"ended"
---@field generation integer Of the buckets that its worker took from; 0 for none.
---@field policy_name string
---@field arrived_at number
---@field is_repeated boolean It was first told in an earlier term.
---@field is_dry boolean It runs, whatever the answer.

---@param dict fairkeel.Dict
---@return integer term 0 before the first.
function Mail.current_term(dict)
    return dict:get("term") or 0
end

---A generation begins with every term, and with every change of rules.
---@param dict fairkeel.Dict
---@return integer generation 0 before the first.
function Mail.current_generation(dict)
    return dict:get("generation") or 0
end

---@param dict fairkeel.Dict
---@param term integer
---@return fairkeel.Mail
function Mail.new(dict, term)
    return setmetatable({ dict = dict, term = term, inbox = term .. " in", outboxes = {} }, Mail)
end

---@param worker_id integer
---@return integer id Below those of all of that worker's requests.
function Mail.first_id(worker_id)
    return worker_id % WORKERS * IDS_PER_WORKER
end

---Where a policy's gate is. It holds a key while open, and is absent while shut. A worker
---with another term or other rules does not find it.
---@param policy fairkeel.Policy
---@return string
function Mail:gate(policy)
    return self.term .. " gate " .. policy.name .. " " .. policy.signature
end

---@param generation integer Of the buckets.
---@param opening integer Tells a gate that was shut and opened again from one that stayed open.
---@return integer
function Mail.gate_key(generation, opening)
    return generation * OPENINGS + opening % OPENINGS
end

---@param gate_key integer
---@return integer
function Mail.generation_of(gate_key)
    return math.floor(gate_key / OPENINGS)
end

---@param notice fairkeel.Notice
---@return string
function Mail.write(notice)
    buffer:reset():encode(notice.id):encode(notice.state):encode(notice.generation)
    buffer:encode(notice.policy_name):encode(notice.level_name):encode(notice.backend)
    buffer:encode(notice.width):encode(notice.flow_text):encode(notice.arrived_at)
    return buffer:encode(notice.is_repeated):encode(notice.is_dry):tostring()
end

---@param notice fairkeel.Notice
---@return boolean sent
function Mail:tell(notice)
    return self.dict:rpush(self.inbox, Mail.write(notice)) ~= nil
end

---@param id integer
---@param signal integer
---@return boolean sent
function Mail:signal(id, signal)
    return self.dict:rpush(self.inbox, id * SIGNALS + signal) ~= nil
end

---@return integer
function Mail:pending()
    return self.dict:llen(self.inbox) or 0
end

---@param message number
---@return integer id
---@return integer signal
local function split(message)
    local signal = message % SIGNALS
    return (message - signal) / SIGNALS, signal
end

---@param generation integer The current one.
---@return integer? id Nil if there is no message.
---@return integer? signal
---@return string? text For `Mail.read`, in place of a signal.
---@return boolean? is_routine It tells of a request that runs on what it took from the buckets.
function Mail:receive(generation)
    local message = self.dict:lpop(self.inbox)
    if type(message) == "string" then
        local fields = buffer:reset():put(message) ---@type any
        local id, state = fields:decode(), fields:decode()
        return id, nil, message, state == "running" and fields:decode() == generation
    elseif message then
        return split(message)
    end
    return nil
end

---@param text string
---@return fairkeel.Notice
function Mail.read(text)
    local fields = buffer:reset():put(text) ---@type any
    return {
        id = fields:decode(),
        state = fields:decode(),
        generation = fields:decode(),
        policy_name = fields:decode(),
        level_name = fields:decode(),
        backend = fields:decode(),
        width = fields:decode(),
        flow_text = fields:decode(),
        arrived_at = fields:decode(),
        is_repeated = fields:decode(),
        is_dry = fields:decode(),
    }
end

---@private
---@param id integer
---@return string
function Mail:outbox(id)
    local worker = math.floor(id / IDS_PER_WORKER)
    self.outboxes[worker] = self.outboxes[worker] or self.term .. " out " .. worker
    return self.outboxes[worker]
end

---@param id integer
---@param signal integer
---@return boolean sent
function Mail:answer(id, signal)
    return self.dict:rpush(self:outbox(id), id * SIGNALS + signal) ~= nil
end

---@param own_id integer Any id of this worker's.
---@return integer? id
---@return integer? signal
function Mail:collect(own_id)
    local message = self.dict:lpop(self:outbox(own_id)) --[[@as number?]]
    if message then
        return split(message)
    end
    return nil
end

return Mail
