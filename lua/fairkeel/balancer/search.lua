-- Finds the endpoint with the least score. Ties go round in turn.

-- Reading a count takes the dict's lock, so a large pool is sampled.
local LARGEST_FULL_SCAN = 64
local SAMPLE_SIZE = 16

---@class fairkeel.Scorer
---@field score fun(self, endpoint: fairkeel.Endpoint, to_beat: number): number

---@class fairkeel.Search: fairkeel.Picker
---@field private endpoints fairkeel.Endpoint[]
---@field private scorer fairkeel.Scorer
---@field private random fairkeel.Random
---@field private unbeatable number
---@field private cursor integer Where the last scan ended.
---@field private last integer The last pick.
local Search = {}
Search.__index = Search

---@param endpoints fairkeel.Endpoint[]
---@param scorer fairkeel.Scorer
---@param random fairkeel.Random
---@param unbeatable number A score that ends the search.
---@return fairkeel.Search
function Search.new(endpoints, scorer, random, unbeatable)
    -- A random start keeps fresh workers and proxies from all choosing the same endpoint.
    local start = random(#endpoints)
    return setmetatable({
        endpoints = endpoints,
        scorer = scorer,
        random = random,
        unbeatable = unbeatable,
        cursor = start,
        last = start,
    }, Search)
end

---@private
---@param index integer
---@param tried? fairkeel.Tried
---@param to_beat number
---@return number
function Search:score(index, tried, to_beat)
    local endpoint = self.endpoints[index]
    if tried and tried[endpoint.peer] then
        return math.huge
    end
    return self.scorer:score(endpoint, to_beat)
end

---@private
---@param tried? fairkeel.Tried
---@return integer?
function Search:scan(tried)
    local size, index = #self.endpoints, self.cursor
    local best, least = nil, math.huge
    for _ = 1, size do
        index = index < size and index + 1 or 1
        local score = self:score(index, tried, least)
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
---@param tried? fairkeel.Tried
---@return integer?
function Search:sample(tried)
    local size = #self.endpoints
    local best = self.cursor % size + 1
    self.cursor = best
    local least = self:score(best, tried, math.huge)
    for draw = 2, SAMPLE_SIZE do
        if least <= self.unbeatable then
            break
        end
        local index = draw < SAMPLE_SIZE and self.random(size) or self.last
        local score = self:score(index, tried, least)
        if score < least then
            best, least = index, score
        end
    end
    self.last = best
    return least < math.huge and best or nil
end

---@param tried? fairkeel.Tried
---@return fairkeel.Endpoint?
function Search:pick(tried)
    local index = #self.endpoints > LARGEST_FULL_SCAN and self:sample(tried) or self:scan(tried)
    return self.endpoints[index]
end

return Search
