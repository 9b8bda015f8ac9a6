-- Picks the least (count + 1) / weight. Ties go round in turn.

-- Reading a count takes the dict's lock, so a large pool is sampled.
local LARGEST_FULL_SCAN = 64
local SAMPLE_SIZE = 16

---@class fairkeel.LeastConnections: fairkeel.Picker
---@field private endpoints fairkeel.Endpoint[]
---@field private peers fairkeel.Peers
---@field private random fairkeel.Random
---@field private unbeatable number The score of the heaviest endpoint when idle.
---@field private cursor integer Where the last scan ended.
---@field private last integer The last pick.
local LeastConnections = {}
LeastConnections.__index = LeastConnections

---@param endpoints fairkeel.Endpoint[]
---@param deps fairkeel.PickerDeps
---@return fairkeel.LeastConnections
function LeastConnections.new(endpoints, deps)
    local heaviest = 0
    for _, endpoint in ipairs(endpoints) do
        heaviest = math.max(heaviest, endpoint.weight)
    end
    -- A random start keeps fresh workers and proxies from all choosing the same endpoint.
    local start = deps.random(#endpoints)
    return setmetatable({
        endpoints = endpoints,
        peers = deps.peers,
        random = deps.random,
        unbeatable = 1 / heaviest,
        cursor = start,
        last = start,
    }, LeastConnections)
end

---@private
---@param index integer
---@param tried? table<fairkeel.Peer, any>
---@return number
function LeastConnections:score(index, tried)
    local endpoint = self.endpoints[index]
    if tried and tried[endpoint.peer] then
        return math.huge
    end
    return (self.peers:load(endpoint.peer) + 1) / endpoint.weight
end

---@private
---@param tried? table<fairkeel.Peer, any>
---@return integer?
function LeastConnections:scan(tried)
    local size, index = #self.endpoints, self.cursor
    local best, least = nil, math.huge
    for _ = 1, size do
        index = index < size and index + 1 or 1
        local score = self:score(index, tried)
        if score < least then
            best, least = index, score
            if score <= self.unbeatable then
                break
            end
        end
    end
    self.cursor = best or index
    return best
end

---The next in turn, so that an idle pool is used evenly; then some at random; then the last
---pick, so that an endpoint far below the rest is filled as soon as it has been found once.
---@private
---@param tried? table<fairkeel.Peer, any>
---@return integer?
function LeastConnections:sample(tried)
    local size = #self.endpoints
    local best = self.cursor % size + 1
    self.cursor = best
    local least = self:score(best, tried)
    for draw = 2, SAMPLE_SIZE do
        if least <= self.unbeatable then
            break
        end
        local index = draw < SAMPLE_SIZE and self.random(size) or self.last
        local score = self:score(index, tried)
        if score < least then
            best, least = index, score
        end
    end
    self.last = best
    return least < math.huge and best or nil
end

---@param tried? table<fairkeel.Peer, any>
---@return fairkeel.Endpoint?
function LeastConnections:pick(tried)
    local index = #self.endpoints > LARGEST_FULL_SCAN and self:sample(tried) or self:scan(tried)
    return self.endpoints[index]
end

return LeastConnections
