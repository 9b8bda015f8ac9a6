-- ngx.shared.DICT in plain Lua, with a clock that the test moves and a limit on entries.
local Dict = {}
Dict.__index = Dict

function Dict.new(clock, room)
    return setmetatable({ clock = clock, room = room or math.huge, items = {} }, Dict)
end

function Dict:live(key)
    local item = self.items[key]
    return item and item.value ~= nil and self.clock() < item.expires_at and item or nil
end

function Dict:get(key)
    local item = self:live(key)
    return item and item.value
end

function Dict:get_keys()
    local keys = {}
    for key in pairs(self.items) do
        keys[#keys + 1] = self:live(key) and key
    end
    table.sort(keys)
    return keys
end

function Dict:safe_set(key, value, ttl)
    if not self:live(key) and self.room < math.huge and #self:get_keys() >= self.room then
        return nil, "no memory"
    end
    self.items[key] = { value = value }
    return self:expire(key, ttl or 0)
end

function Dict:safe_add(key, value, ttl)
    if self:live(key) then
        return false, "exists"
    end
    return self:safe_set(key, value, ttl)
end

function Dict:replace(key, value)
    return self:live(key) ~= nil and self:safe_set(key, value)
end

function Dict:incr(key, by, from, ttl)
    if from then
        self:safe_add(key, from, ttl)
    end
    local item = self:live(key)
    if not item then
        return nil, "not found"
    end
    item.value = item.value + by
    return item.value
end

-- Like the real one, this revives a key that has expired but is not yet flushed.
function Dict:expire(key, ttl)
    local item = self.items[key]
    if item then
        item.expires_at = ttl > 0 and self.clock() + ttl or math.huge
    end
    return item ~= nil
end

function Dict:rpush(key, value)
    if not (self:live(key) or self:safe_add(key, {})) then
        return nil, "no memory"
    end
    table.insert(self:get(key), value)
    return self:llen(key)
end

function Dict:lpop(key)
    local value = table.remove(self:get(key) or {}, 1)
    if self:llen(key) == 0 then
        self:delete(key)
    end
    return value
end

function Dict:llen(key)
    return #(self:get(key) or {})
end

function Dict:delete(key)
    self.items[key] = nil
end

function Dict:flush_expired()
    for key in pairs(self.items) do
        self.items[key] = self:live(key)
    end
end

return Dict
