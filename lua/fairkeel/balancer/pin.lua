-- What an affinity cookie says, and what it should say next. Its value is hexadecimal: the
-- backend's tag and the endpoint's digest, and for a balanced session a lot and the digest of that
-- lot's leader at the time. If another endpoint has overtaken that leader, the session moves there.
local Sessions = require("fairkeel.balancer.sessions")

local LOTS = 0x1000
local TAG_END = Sessions.TAG_LENGTH
local ENDPOINT_END = TAG_END + Sessions.DIGEST_LENGTH
local LOT_END = ENDPOINT_END + 3

---@class fairkeel.Pin
---@field private backend fairkeel.Backend
---@field private md5 fairkeel.Hash
---@field private digest string
---@field private lot? integer Only if it is balanced.
---@field private leader? string
local Pin = {}
Pin.__index = Pin

---@param backend fairkeel.Backend
---@param value string Any text. What names no endpoint is a new session.
---@param tools {md5: fairkeel.Hash, random: fairkeel.Random}
---@param is_balanced boolean
---@return fairkeel.Pin
function Pin.new(backend, value, tools, is_balanced)
    local digest = value:sub(TAG_END + 1, ENDPOINT_END)
    local self = setmetatable({ backend = backend, md5 = tools.md5, digest = digest }, Pin)
    if is_balanced then
        local lot = tonumber(value:sub(ENDPOINT_END + 1, LOT_END), 16) or tools.random(LOTS)
        self.lot, self.leader = math.floor(lot) % LOTS, value:sub(LOT_END + 1)
    end
    return self
end

---@return fairkeel.Endpoint? endpoint The one that it names, usable or not.
function Pin:home()
    return Sessions.of(self.backend, self.md5).by_digest[self.digest]
end

---@private
---@param endpoint? fairkeel.Endpoint
---@param tried? fairkeel.Tried
---@return boolean
function Pin:is_open(endpoint, tried)
    return endpoint ~= nil
        and self.backend.by_peer[endpoint.peer] ~= nil
        and not (tried and tried[endpoint.peer])
end

---@param tried? fairkeel.Tried
---@return fairkeel.Endpoint? endpoint Nil leaves the choice to the algorithm.
function Pin:find(tried)
    local sessions = Sessions.of(self.backend, self.md5)
    local home = sessions.by_digest[self.digest]
    local overtaken = home and self.lot and sessions.by_digest[self.leader]
    local leader = overtaken and sessions:leader(self.lot)
    if leader and leader ~= overtaken and leader.warmth == 1 and self:is_open(leader, tried) then
        return leader
    end
    return self:is_open(home, tried) and home or nil
end

---@param endpoint? fairkeel.Endpoint Nil for a value that keeps only the backend.
---@return string
function Pin:value_for(endpoint)
    local sessions = Sessions.of(self.backend, self.md5)
    local digest = endpoint and sessions.digests[endpoint]
    if not (digest and self.lot) then
        return sessions.tag .. (digest or "")
    end
    -- A move that is due but has to wait must stay due.
    local leader = digest == self.digest and sessions.by_digest[self.leader] and self.leader
        or sessions.digests[sessions:leader(self.lot)]
    return (("%s%s%03x%s"):format(sessions.tag, digest, self.lot, leader))
end

return Pin
