-- A backend as this worker serves it. It is changed in place, so that a request that has not
-- picked yet, or retries, sees the newest endpoints.
local Board = require("fairkeel.health.board")
local Outliers = require("fairkeel.health.outliers")
local algorithms = require("fairkeel.balancer.algorithms")
local keys = require("fairkeel.routing.keys")
local standing = require("fairkeel.health.standing")

-- What an endpoint in another proxy's slice is assumed to hold beyond what was reported. Below 1,
-- it only breaks ties between whole counts.
local FOREIGN_LOAD = 0.5

---@class fairkeel.Endpoint
---@field peer fairkeel.Peer
---@field weight number
---@field name? string The DNS name that gave this address.
---@field warmth number Below 1 during a slow start.
---@field place number Its position among the usable ones, by weight, from 0 to 1.
---@field out? "ejected"|"unhealthy"
---@field ejection? fairkeel.Ejection While it is ejected.
---@field latency_s? number For ewma.
---@field measured_at? number
---@field unproven? integer Attempts since its last good, timed answer.
---@field seed? integer For consistent_hash.

---@class fairkeel.BackendDeps
---@field peers fairkeel.Peers
---@field fleet fairkeel.View
---@field dict fairkeel.Dict For health.
---@field on_full fun()
---@field on_ejection? fun(backend: string)
---@field log fun(message: string)
---@field clock fairkeel.Clock
---@field random fairkeel.Random

---@class fairkeel.Backend: fairkeel.Scorer
---@field name string
---@field spec fairkeel.BackendSpec
---@field hash_by? fairkeel.Key
---@field endpoints fairkeel.Endpoint[]
---@field usable fairkeel.Endpoint[]
---@field ejected fairkeel.Endpoint[]
---@field by_peer table<fairkeel.Peer, fairkeel.Endpoint> The usable ones.
---@field draining table<string, true> The entries of weight 0, as the file names them.
---@field picker? fairkeel.Picker Nil while none is usable.
---@field outliers? fairkeel.Outliers Nil if nothing can be ejected.
---@field sessions? fairkeel.Sessions Once a route with affinity has asked.
---@field board fairkeel.Board
---@field peers fairkeel.Peers
---@field clock fairkeel.Clock
---@field random fairkeel.Random
---@field on_ejection? fun(backend: string)
---@field private fleet fairkeel.View
---@field private log fun(message: string)
---@field private review_at number
local Backend = {}
Backend.__index = Backend

---@param name string
---@param deps fairkeel.BackendDeps
---@return fairkeel.Backend
function Backend.new(name, deps)
    return setmetatable({
        name = name,
        endpoints = {},
        board = Board.new(name, deps),
        peers = deps.peers,
        fleet = deps.fleet,
        log = deps.log,
        on_ejection = deps.on_ejection,
        clock = deps.clock,
        random = deps.random,
    }, Backend)
end

---@param spec fairkeel.BackendSpec
---@param answers fairkeel.Answers
function Backend:configure(spec, answers)
    local now, before, endpoints, listed = self.clock(), {}, {}, {}
    for _, endpoint in ipairs(self.endpoints) do
        before[endpoint.peer] = endpoint
    end
    self.spec, self.hash_by = spec, spec.hash_by and keys.compile(spec.hash_by)
    local function add(host, entry, name)
        local peer = self.peers:get(host, entry.port)
        if listed[peer] then
            return
        end
        local endpoint = before[peer] or { peer = peer, weight = 0, warmth = 1, place = 0 }
        if self.picker and endpoint.weight == 0 and entry.weight > 0 then
            standing.begin_warming(self, endpoint, now)
        end
        endpoint.weight, endpoint.name = entry.weight, name
        listed[peer], endpoints[#endpoints + 1] = true, endpoint
    end
    self.draining = {}
    -- Literal addresses first: their weight beats that of a name which resolves to them.
    for _, entry in ipairs(spec.endpoints) do
        if entry.weight == 0 then
            self.draining[entry.host .. ":" .. entry.port] = true
        end
        if not entry.dns then
            add(entry.host, entry)
        end
    end
    for _, entry in ipairs(spec.endpoints) do
        for host in (entry.dns and answers[entry.host] or ""):gmatch("%S+") do
            add(host, entry, entry.host)
        end
    end
    self:forget_all_but(listed)
    self.endpoints, self.sessions = endpoints, nil
    self:refresh(now)
end

---Only an ejection outlasts membership: the rest would cost memory for every address ever seen.
---@param kept table<fairkeel.Peer, true>
function Backend:forget_all_but(kept)
    for _, endpoint in ipairs(self.endpoints) do
        if not kept[endpoint.peer] then
            self.board:clear(self.board:key("streak", endpoint))
        end
    end
end

---@private
---@param now number
function Backend:refresh(now)
    local usable, ejected, review_at = standing.assess(self, now)
    local by_peer, total = {}, 0
    for _, endpoint in ipairs(usable) do
        by_peer[endpoint.peer] = endpoint
        endpoint.place, total = total + endpoint.weight / 2, total + endpoint.weight
    end
    for _, endpoint in ipairs(usable) do
        endpoint.place = endpoint.place / total
    end
    self.usable, self.ejected, self.by_peer, self.review_at = usable, ejected, by_peer, review_at
    self.picker = usable[1] and algorithms[self.spec.algorithm](usable, self)
    self.outliers = self.spec.ejection and #usable + #ejected > 1 and Outliers.new(self) or nil
end

---Catches up with what any worker has learnt of the endpoints' health.
---@param now number
function Backend:review(now)
    if now >= self.review_at or self.board:has_news() then
        self:refresh(now)
    end
end

---@param endpoint fairkeel.Endpoint
---@return number attempts Open from the whole fleet, as far as is known.
function Backend:load(endpoint)
    local peer = endpoint.peer
    return self.peers:load(peer) + (self.fleet.load[peer.address] or 0)
end

---@param endpoint fairkeel.Endpoint
---@param to_beat? number A score that is at least this need not be exact.
---@return number score (count + 1) / weight.
function Backend:score(endpoint, to_beat)
    local peer, slice = endpoint.peer, self.fleet.slices[self.name]
    local others = self.fleet.load[peer.address] or 0
    if slice and (endpoint.place - slice[1]) % 1 >= slice[2] - slice[1] then
        others = others + FOREIGN_LOAD
    end
    -- What this worker holds is known without the dict's lock, and is often too much already.
    local least = ((others + peer.counter.held) / endpoint.warmth + 1) / endpoint.weight
    if to_beat and least >= to_beat then
        return least
    end
    return ((others + self.peers:load(peer)) / endpoint.warmth + 1) / endpoint.weight
end

---@param endpoint fairkeel.Endpoint
---@param event string
function Backend:report(endpoint, event)
    self.log(("backend %s: %s %s"):format(self.name, endpoint.peer.address, event))
end

return Backend
