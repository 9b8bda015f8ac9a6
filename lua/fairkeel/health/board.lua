-- What the workers know together about one backend's endpoints. Every note expires, so nothing
-- is left of an endpoint that is gone. A stamp moves with each announced note, so that one read
-- tells a worker whether its picture is current.

-- Longer than any note.
local STAMP_TTL_S = 12 * 3600

---@class fairkeel.Board
---@field private dict fairkeel.Dict
---@field private on_full fun()
---@field private name string
---@field private stamp_key string
---@field private seen? integer
local Board = {}
Board.__index = Board

---@param name string The backend's.
---@param deps fairkeel.BackendDeps
---@return fairkeel.Board
function Board.new(name, deps)
    return setmetatable({
        dict = deps.dict,
        on_full = deps.on_full,
        name = name,
        stamp_key = "stamp " .. name,
    }, Board)
end

---@param kind string
---@param endpoint? fairkeel.Endpoint Nil for a note on the whole backend.
---@return string
function Board:key(kind, endpoint)
    return kind .. " " .. self.name .. " " .. (endpoint and endpoint.peer.address or "")
end

---@return boolean
function Board:has_news()
    return self.dict:get(self.stamp_key) ~= self.seen
end

---Call before reading, so that a note written meanwhile is news again.
---@return boolean has_notes
function Board:catch_up()
    self.seen = self.dict:get(self.stamp_key)
    return self.seen ~= nil
end

---@param kind string
---@param endpoint fairkeel.Endpoint
---@return any
function Board:read(kind, endpoint)
    return self.dict:get(self:key(kind, endpoint))
end

---@param kind string
---@param endpoint fairkeel.Endpoint
---@param value any Nil removes the note.
---@param ttl_s? number
function Board:announce(kind, endpoint, value, ttl_s)
    local dict = self.dict
    dict:safe_add("last stamp", 0)
    local noted = dict:safe_set(self:key(kind, endpoint), value, ttl_s)
    local stamp = dict:incr("last stamp", 1)
    if not (noted and stamp and dict:safe_set(self.stamp_key, stamp, STAMP_TTL_S)) then
        self.on_full()
    end
end

---@param kind string
---@param endpoint fairkeel.Endpoint
---@param ttl_s number
function Board:prolong(kind, endpoint, ttl_s)
    self.dict:expire(self:key(kind, endpoint), ttl_s)
    self.dict:expire(self.stamp_key, STAMP_TTL_S)
end

---Adds to a number that lasts `ttl_s` from its first use.
---@param key string
---@param amount number
---@param ttl_s number
---@return number total
function Board:add(key, amount, ttl_s)
    local dict = self.dict
    local total = dict:incr(key, amount)
    if not total then
        dict:safe_add(key, 0, ttl_s)
        total = dict:incr(key, amount)
    end
    if not total then
        self.on_full()
    end
    return total or amount
end

---@param key string
---@return number
function Board:number(key)
    return self.dict:get(key) or 0
end

---@param key string
---@return string?
function Board:text(key)
    return self.dict:get(key)
end

---@param key string
---@param text string
---@param ttl_s number
function Board:write(key, text, ttl_s)
    if not self.dict:safe_set(key, text, ttl_s) then
        self.on_full()
    end
end

---@param key string
---@param ttl_s number
---@return boolean won
function Board:claim(key, ttl_s)
    return self.dict:safe_add(key, true, ttl_s) == true
end

---@param key string
function Board:clear(key)
    self.dict:delete(key)
end

return Board
