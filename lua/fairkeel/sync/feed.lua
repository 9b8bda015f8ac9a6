-- Follows the snapshot in Redis. The stream carries each change with only its changed parts;
-- the hash is read whole whenever the stream does not continue from what we have.
local snapshot = require("fairkeel.sync.snapshot")

local SNAPSHOT_KEY, CHANGES_KEY = "fairkeel:snapshot", "fairkeel:changes"
local WAIT_MS = 1000

---Runs one command. A null reply is false; a failure raises.
---@alias fairkeel.Call fun(command: string, ...: string|number): any

---Hears the entries of another stream, on the connection that waits for changes anyway.
---@class fairkeel.Listener
---@field key string
---@field hear fun(fields: table<string, string>, call: fairkeel.Call)
---@field cursor? string

---@class fairkeel.Feed
---@field private listeners fairkeel.Listener[]
---@field private latest? fairkeel.Snapshot The newest seen, whether or not it could be served.
---@field private cursor? string The last stream entry seen on this connection.
local Feed = {}
Feed.__index = Feed

---@param served? fairkeel.Snapshot
---@param listeners fairkeel.Listener[]
---@return fairkeel.Feed
function Feed.new(served, listeners)
    return setmetatable({ latest = served, listeners = listeners }, Feed)
end

---For a new connection, which may be to a Redis with another history.
function Feed:rewind()
    self.cursor = nil
    for _, listener in ipairs(self.listeners) do
        listener.cursor = nil
    end
end

---For a snapshot that arrived damaged: the next step reads it all again.
function Feed:forget()
    self.latest, self.cursor = nil, nil
end

---@param list string[]
---@return table<string, string>
local function fields_of(list)
    local fields = {}
    for i = 1, #list, 2 do
        fields[list[i]] = list[i + 1]
    end
    return fields
end

---@param a fairkeel.Head
---@param b fairkeel.Head
---@return boolean
local function same(a, b)
    return a.digest == b.digest and a.version == b.version and a.publisher == b.publisher
end

---@private
---@param call fairkeel.Call
---@return string? problem
function Feed:reconcile(call)
    local text = call("hget", SNAPSHOT_KEY, "head")
    if not text then
        return "Redis holds no snapshot; is the control plane running?"
    end
    local head, err = snapshot.parse_head(text)
    local ours = self.latest and self.latest.head
    if not head or ours and same(head, ours) then
        return err
    end
    if ours and head.publisher == ours.publisher and head.version < ours.version then
        return "Redis holds an older snapshot than this proxy; is the control plane running?"
    end
    local parts = fields_of(call("hgetall", SNAPSHOT_KEY))
    head, err = snapshot.parse_head(parts.head)
    if head then
        parts.head = nil
        self.latest = { head = head, parts = parts }
    end
    return err
end

---@private
---@param change table<string, string>
---@return boolean applied
function Feed:apply(change)
    local latest, head = self.latest, snapshot.parse_head(change.head)
    if not (latest and head and change.base == latest.head.digest) then
        return false
    end
    change.head, change.base = nil, nil
    for name, text in pairs(change) do
        latest.parts[name] = text ~= "" and text or nil
    end
    latest.head = head
    return true
end

---@private
---@param call fairkeel.Call
---@return boolean continued A change arrived, and followed from what we have.
function Feed:wait(call)
    local streams, size, by_key = { CHANGES_KEY }, #self.listeners + 1, {}
    streams[size + 1] = self.cursor
    for i, listener in ipairs(self.listeners) do
        streams[i + 1], streams[size + i + 1] = listener.key, listener.cursor or "0"
        by_key[listener.key] = listener
    end
    local continued = false
    local reply = call("xread", "BLOCK", WAIT_MS, "STREAMS", unpack(streams, 1, 2 * size))
    for _, stream in ipairs(reply or {}) do
        local listener = by_key[stream[1]]
        for _, entry in ipairs(stream[2]) do
            if listener then
                listener.cursor = entry[1]
                listener.hear(fields_of(entry[2]), call)
            else
                self.cursor, continued = entry[1], self:apply(fields_of(entry[2]))
            end
        end
    end
    return continued
end

---Waits up to a second for a change.
---@param call fairkeel.Call
---@return fairkeel.Snapshot? changed Valid until the next step.
---@return string? problem
function Feed:step(call)
    local before = self.latest and self.latest.head
    local continued, problem = false, nil
    if self.cursor then
        continued = self:wait(call)
    else
        -- The cursor comes before the hash, so that no change can fall between them.
        local newest = call("xrevrange", CHANGES_KEY, "+", "-", "COUNT", 1)[1]
        self.cursor = newest and newest[1] or "0"
    end
    if not continued then
        problem = self:reconcile(call)
    end
    local latest = self.latest
    return latest and latest.head ~= before and latest or nil, problem
end

return Feed
