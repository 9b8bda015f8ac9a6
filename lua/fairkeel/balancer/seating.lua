-- Keeps a request with `seatsPerEndpoint` to the endpoints that have room for it.

local TRIES = 3

---@class fairkeel.Seating
---@field private backend fairkeel.Backend
---@field private width integer
---@field private capacity integer Of one endpoint.
---@field private is_exempt boolean
---@field private peer? fairkeel.Peer Where it holds seats.
---@field private claim? string Set while it gathers them.
local Seating = {}
Seating.__index = Seating

---@param backend fairkeel.Backend
---@param width integer
---@param capacity integer
---@param is_exempt boolean It goes beyond the capacity rather than wait.
---@return fairkeel.Seating
function Seating.new(backend, width, capacity, is_exempt)
    return setmetatable({
        backend = backend,
        width = width,
        capacity = capacity,
        is_exempt = is_exempt,
    }, Seating)
end

---@private
---@param endpoint fairkeel.Endpoint
---@return boolean fits
function Seating:take(endpoint)
    self.peer = endpoint.peer
    return self.backend.peers:add_seats(endpoint.peer, self.width) <= self.capacity
end

---@private
function Seating:end_claim()
    if self.claim then
        self.backend.board:clear(self.claim)
        self.claim = nil
    end
end

function Seating:release()
    local peer = self.peer
    if peer then
        self.peer = nil
        self.backend.peers:add_seats(peer, -self.width)
        self:end_claim()
    end
end

---@param endpoint fairkeel.Endpoint
---@return boolean taken
function Seating:try(endpoint)
    if self.backend.peers:seats(endpoint.peer) + self.width > self.capacity then
        return false
    elseif self:take(endpoint) then
        return true
    end
    self:release()
    return false
end

---@private
---@param tried? fairkeel.Tried
---@return fairkeel.Tried
function Seating:unfit(tried)
    local backend, unfit = self.backend, {}
    for peer in pairs(backend.by_peer) do
        unfit[peer] = tried and tried[peer]
            or backend.peers:seats(peer) + self.width > self.capacity
    end
    return unfit
end

---Free seats may lie scattered for ever, so a wide request keeps those of one endpoint as they
---come free. Only one at a time does so there, or each would wait for the other's.
---@private
---@param endpoint fairkeel.Endpoint
---@param patience_s number
---@return boolean
function Seating:gather(endpoint, patience_s)
    -- Not the board's own key: the seats are the address's, whichever backends list it.
    local key = "gather " .. endpoint.peer.address
    if patience_s <= 0 or not self.backend.board:claim(key, patience_s + 1) then
        return false
    end
    self.claim = key
    self:take(endpoint)
    return true
end

---Picks an endpoint, and takes seats there.
---@param tried? fairkeel.Tried
---@param key? string
---@param patience_s? number For how long it may gather them; `is_seated` says when it has.
---@return fairkeel.Endpoint? endpoint
---@return boolean? is_full There is an untried endpoint, but none with room.
function Seating:pick(tried, key, patience_s)
    local picker = self.backend.picker
    local first = picker and picker:pick(tried, key)
    local endpoint = first
    for _ = 1, TRIES do
        if not (picker and endpoint) then
            break
        elseif self:try(endpoint) then
            return endpoint
        end
        endpoint = picker:pick(self:unfit(tried), key)
    end
    if first and self.is_exempt then
        self:take(first)
        return first
    elseif first and patience_s and self.width > 1 and self:gather(first, patience_s) then
        return first
    end
    return nil, first ~= nil
end

---@return boolean
function Seating:is_seated()
    if self.claim and self.peer and self.backend.peers:seats(self.peer) <= self.capacity then
        self:end_claim()
    end
    return not self.claim
end

return Seating
