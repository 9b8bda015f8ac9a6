-- A backend's endpoints by the digests that cookies name them by, which are the same in every
-- proxy and must stay so between releases. Made on first use, and anew when the endpoints change.
local consistent_hash = require("fairkeel.balancer.consistent_hash")

---@class fairkeel.Sessions
---@field tag string Names the backend.
---@field by_digest table<string, fairkeel.Endpoint> All of weight above 0, usable or not.
---@field digests table<fairkeel.Endpoint, string>
---@field private leaders table<integer, fairkeel.Endpoint>
local Sessions = { TAG_LENGTH = 8, DIGEST_LENGTH = 16 }
Sessions.__index = Sessions

---@param backend fairkeel.Backend
---@param md5 fairkeel.Hash
---@return fairkeel.Sessions
function Sessions.of(backend, md5)
    if backend.sessions then
        return backend.sessions
    end
    local tag = md5(backend.name):sub(1, Sessions.TAG_LENGTH)
    local self = setmetatable({ tag = tag, by_digest = {}, digests = {}, leaders = {} }, Sessions)
    for _, endpoint in ipairs(backend.endpoints) do
        if endpoint.weight > 0 then
            local digest = md5(endpoint.peer.address):sub(1, Sessions.DIGEST_LENGTH)
            self.by_digest[digest], self.digests[endpoint] = endpoint, digest
        end
    end
    backend.sessions = self
    return self
end

---The endpoint that a lot ranks first. A new endpoint comes to lead its weight's share of the
---lots. Health plays no part, so an endpoint's return is not taken for an arrival.
---@param lot integer
---@return fairkeel.Endpoint?
function Sessions:leader(lot)
    if not self.leaders[lot] then
        local hashed, least = consistent_hash.hash(tostring(lot)), math.huge
        for endpoint in pairs(self.digests) do
            local rank = consistent_hash.distance(endpoint, hashed) / endpoint.weight
            if rank < least then
                self.leaders[lot], least = endpoint, rank
            end
        end
    end
    return self.leaders[lot]
end

return Sessions
