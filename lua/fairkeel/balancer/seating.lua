-- Keeps a request with `seatsPerEndpoint` to the endpoints that have room for it.
--
-- Admission counts seats, but not where they are. So a wide request may find the free ones
-- scattered, a retry may find them all on endpoints that it has tried, and a session may find none
-- on its own. Such a request notes a claim on one endpoint, where those admitted later must leave
-- room for it.

local TRIES = 3
-- Renewed while the request waits, so this only ends the claim of a killed worker.
local CLAIM_TTL_S = 1

---@class fairkeel.Seating
---@field private backend fairkeel.Backend
---@field private width integer
---@field private capacity integer Of one endpoint.
---@field private is_exempt boolean
---@field private since_ms integer
---@field private peer? fairkeel.Peer Where it holds seats.
---@field private claimed? fairkeel.Peer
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
        since_ms = math.floor(backend.clock() * 1000),
    }, Seating)
end

---Like the seats, a claim is on an address, whichever backends list it.
---@param peer fairkeel.Peer
---@return string
local function claim_key(peer)
    return "claim " .. peer.address
end

---@private
---@return string
function Seating:claim_text()
    return ("%d %d"):format(self.since_ms, self.width)
end

---@private
---@param peer fairkeel.Peer
---@return number seats That an older request is waiting for.
function Seating:owed(peer)
    local claim = self.backend.board:text(claim_key(peer))
    if not claim then
        return 0
    end
    local since_ms, width = claim:match("(%d+) (%d+)")
    return tonumber(since_ms) < self.since_ms and tonumber(width) or 0
end

---@private
---@param peer fairkeel.Peer
---@return boolean
function Seating:fits(peer)
    local left = self.capacity - self.backend.peers:seats(peer) - self.width
    return left >= 0 and left >= self:owed(peer)
end

---@private
function Seating:end_claim()
    local board, key = self.backend.board, self.claimed and claim_key(self.claimed)
    if key and board:text(key) == self:claim_text() then
        board:clear(key)
    end
    self.claimed = nil
end

---@private
function Seating:renew_claim()
    if self.claimed then
        self.backend.board:write(claim_key(self.claimed), self:claim_text(), CLAIM_TTL_S)
    end
end

---Gives up its seats or its claim. Safe to repeat.
function Seating:release()
    local peer = self.peer
    if peer then
        self.peer = nil
        self.backend.peers:add_seats(peer, -self.width)
    end
    self:end_claim()
end

---@param endpoint fairkeel.Endpoint
---@return boolean taken
function Seating:try(endpoint)
    local peers, peer = self.backend.peers, endpoint.peer
    if not self:fits(peer) then
        return false
    elseif peers:add_seats(peer, self.width) > self.capacity then
        peers:add_seats(peer, -self.width)
        return false
    end
    self.peer = peer
    self:end_claim()
    return true
end

---@private
---@param peer fairkeel.Peer
---@return boolean
function Seating:may_claim(peer)
    return self.backend.by_peer[peer] ~= nil and self:owed(peer) == 0
end

---@private
---@param is_suitable fun(self: fairkeel.Seating, peer: fairkeel.Peer): boolean
---@param tried? fairkeel.Tried
---@param key? string
---@return fairkeel.Endpoint?
function Seating:pick_where(is_suitable, tried, key)
    local backend, excluded = self.backend, {}
    for peer in pairs(backend.by_peer) do
        excluded[peer] = tried and tried[peer] or not is_suitable(self, peer)
    end
    return backend.picker and backend.picker:pick(excluded, key)
end

---It stays with one endpoint, which would otherwise never empty.
---@private
---@param tried? fairkeel.Tried
---@param key? string
function Seating:claim(tried, key)
    if not (self.claimed and self:may_claim(self.claimed)) then
        self:end_claim()
        local endpoint = self:pick_where(Seating.may_claim, tried, key)
        self.claimed = endpoint and endpoint.peer
    end
    self:renew_claim()
end

---@private
---@param peer fairkeel.Peer
function Seating:exceed(peer)
    self.peer = peer
    self.backend.peers:add_seats(peer, self.width)
end

---Takes seats on the one endpoint that will do. If it is full, call again soon, or `release`.
---@param endpoint fairkeel.Endpoint
---@return boolean taken
function Seating:insist(endpoint)
    local peer = endpoint.peer
    if self:try(endpoint) then
        return true
    elseif self.is_exempt then
        self:exceed(peer)
        return true
    elseif self.claimed ~= peer then
        self:end_claim()
    end
    self.claimed = self:may_claim(peer) and peer or nil
    self:renew_claim()
    return false
end

---Picks an endpoint, and takes seats there. If all are full, call again soon, or `release`.
---@param tried? fairkeel.Tried
---@param key? string
---@return fairkeel.Endpoint? endpoint
---@return boolean? is_full There is an untried endpoint, but none with room.
function Seating:pick(tried, key)
    local picker = self.backend.picker
    local first = picker and picker:pick(tried, key)
    local endpoint = first
    for _ = 1, TRIES do
        if not endpoint then
            break
        elseif self:try(endpoint) then
            return endpoint
        end
        endpoint = self:pick_where(Seating.fits, tried, key)
    end
    if first and self.is_exempt then
        self:exceed(first.peer)
        return first
    elseif first then
        self:claim(tried, key)
    end
    return nil, first ~= nil
end

return Seating
