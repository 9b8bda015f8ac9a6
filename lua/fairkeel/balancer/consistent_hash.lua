-- Weighted rendezvous hashing: each key ranks the endpoints, the same way in every proxy, so a
-- change of membership moves only the keys that it must. The ranking must never change between
-- releases, or an upgrade would empty every cache behind it.
local bit = require("bit")
local least_connections = require("fairkeel.balancer.least_connections")

local band, bxor, lshift, rshift, tobit = bit.band, bit.bxor, bit.lshift, bit.rshift, bit.tobit

---Multiplies modulo 2^32, in halves that a double holds exactly.
---@param a integer
---@param b integer
---@return integer
local function times(a, b)
    return tobit(tobit(band(a, 0xffff) * b) + lshift(tobit(rshift(a, 16) * b), 16))
end

---MurmurHash3's finaliser.
---@param h integer
---@return integer
local function mix(h)
    h = times(bxor(h, rshift(h, 16)), 0x85ebca6b)
    h = times(bxor(h, rshift(h, 13)), 0xc2b2ae35)
    return bxor(h, rshift(h, 16))
end

---FNV-1a.
---@param text string
---@return integer
local function hash(text)
    local h = 0x811c9dc5
    for i = 1, #text do
        h = times(bxor(h, text:byte(i)), 0x01000193)
    end
    return mix(h)
end

---@param endpoint fairkeel.Endpoint
---@param hashed integer The key's hash.
---@return number distance Before weights are applied.
local function distance(endpoint, hashed)
    endpoint.seed = endpoint.seed or hash(endpoint.peer.address)
    local uniform = (mix(bxor(hashed, endpoint.seed)) + 2 ^ 31 + 0.5) / 2 ^ 32
    return -math.log(uniform)
end

---@param endpoint fairkeel.Endpoint
---@param hashed integer
---@return number rank The least wins.
local function rank(endpoint, hashed)
    return distance(endpoint, hashed) / (endpoint.weight * endpoint.warmth)
end

---@class fairkeel.ConsistentHash: fairkeel.Picker
---@field private endpoints fairkeel.Endpoint[]
---@field private backend fairkeel.Backend
---@field private keyless fairkeel.Picker
local ConsistentHash = { hash = hash, distance = distance }
ConsistentHash.__index = ConsistentHash

---@param endpoints fairkeel.Endpoint[]
---@param backend fairkeel.Backend
---@return fairkeel.ConsistentHash
function ConsistentHash.new(endpoints, backend)
    local keyless = least_connections.new(endpoints, backend)
    return setmetatable(
        { endpoints = endpoints, backend = backend, keyless = keyless },
        ConsistentHash
    )
end

---@private
---@param hashed integer
---@param tried? fairkeel.Tried
---@param allowance? number Open attempts for each unit of weight.
---@return fairkeel.Endpoint? first
---@return number rank
function ConsistentHash:first(hashed, tried, allowance)
    local best, least = nil, math.huge
    for _, endpoint in ipairs(self.endpoints) do
        local own = rank(endpoint, hashed)
        if
            own < least
            and not (tried and tried[endpoint.peer])
            and not (allowance and self.backend:load(endpoint) >= allowance * endpoint.weight)
        then
            best, least = endpoint, own
        end
    end
    return best, least
end

---@private
---@param bound number
---@return number
function ConsistentHash:allowance(bound)
    local load, weight = 1, 0
    for _, endpoint in ipairs(self.endpoints) do
        load, weight = load + self.backend:load(endpoint), weight + endpoint.weight
    end
    return bound * load / weight
end

---@param tried? fairkeel.Tried
---@param key? string
---@return fairkeel.Endpoint?
function ConsistentHash:pick(tried, key)
    if not key then
        return self.keyless:pick(tried)
    end
    local hashed, bound = hash(key), self.backend.spec.load_bound
    local first = self:first(hashed, tried)
    if first and bound and self.backend:load(first) > 0 then
        return self:first(hashed, tried, self:allowance(bound)) or first
    end
    return first
end

---@param endpoint fairkeel.Endpoint
---@param key string
---@return boolean
function ConsistentHash:owns(endpoint, key)
    local hashed = hash(key)
    return rank(endpoint, hashed) < select(2, self:first(hashed))
end

return ConsistentHash
