-- What this worker knows of each address. A peer belongs to no backend, so its state survives
-- changes of membership and weight, and is shared by every backend that lists the address.

---@class fairkeel.Peer
---@field address string
---@field host string An IP address; IPv6 has brackets.
---@field port integer
---@field counter fairkeel.Counter Attempts open to it.
---@field shard? string The URL of the upstream block that pools its connections.
---@field seats? fairkeel.Counter Held on it under `seatsPerEndpoint`.

---@class fairkeel.Peers
---@field moves integer Attempts that this worker has opened or closed.
---@field private ledger fairkeel.Ledger
---@field private known table<string, fairkeel.Peer>
local Peers = {}
Peers.__index = Peers

---@param ledger fairkeel.Ledger
---@return fairkeel.Peers
function Peers.new(ledger)
    local known = setmetatable({}, { __mode = "v" })
    return setmetatable({ ledger = ledger, known = known, moves = 0 }, Peers)
end

---@param host string
---@param port integer
---@return fairkeel.Peer
function Peers:get(host, port)
    local address = host .. ":" .. port
    local peer = self.known[address]
    if not peer then
        local counter = self.ledger:counter(address)
        peer = { address = address, host = host, port = port, counter = counter }
        self.known[address] = peer
    end
    return peer
end

---@param peer fairkeel.Peer
---@return number attempts Open from this proxy.
function Peers:load(peer)
    return self.ledger:total(peer.counter)
end

---@param peer fairkeel.Peer
function Peers:open(peer)
    self.moves = self.moves + 1
    self.ledger:add(peer.counter, 1)
end

---@param peer fairkeel.Peer
function Peers:close(peer)
    self.moves = self.moves + 1
    self.ledger:add(peer.counter, -1)
end

---@private
---@param peer fairkeel.Peer
---@return fairkeel.Counter
function Peers:seat_counter(peer)
    peer.seats = peer.seats or self.ledger:counter("seats " .. peer.address)
    return peer.seats
end

---@param peer fairkeel.Peer
---@return number
function Peers:seats(peer)
    return self.ledger:total(self:seat_counter(peer))
end

---@param peer fairkeel.Peer
---@param amount integer
---@return number total
function Peers:add_seats(peer, amount)
    return self.ledger:add(self:seat_counter(peer), amount)
end

return Peers
