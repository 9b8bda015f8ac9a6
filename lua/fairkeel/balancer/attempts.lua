-- One request's attempts: which endpoint is next, whether another try may follow, and the one
-- count that is open at any time.

---@class fairkeel.Attempts
---@field backend fairkeel.Backend
---@field made integer
---@field private peer fairkeel.Peer|false Where an attempt is open.
---@field private started_at number
---@field private tried? table<fairkeel.Peer, "dropped"|"failed">
local Attempts = {}
Attempts.__index = Attempts

---@param backend fairkeel.Backend
---@return fairkeel.Attempts
function Attempts.new(backend)
    return setmetatable({ backend = backend, made = 0, peer = false, started_at = 0 }, Attempts)
end

---Releases the open attempt, if there is one.
function Attempts:close()
    local peer = self.peer
    if peer then
        self.peer = false
        self.backend.peers:close(peer)
    end
end

---@param dropped boolean The endpoint took the request and closed the connection, which is what
---a keep-alive connection that had gone stale looks like.
function Attempts:fail(dropped)
    if self.peer then
        self.tried = self.tried or {}
        self.tried[self.peer] = dropped and "dropped" or "failed"
        self:close()
    end
end

---nginx asks for more attempts than it was granted only after a reused connection failed, so
---this is never reached for an endpoint that drops fresh connections alone.
---@private
---@return fairkeel.Endpoint?
function Attempts:second_chance()
    for peer, outcome in pairs(self.tried or {}) do
        if outcome == "dropped" and self.backend.by_peer[peer] then
            return self.backend.by_peer[peer]
        end
    end
    return nil
end

---Opens the next attempt, unless attempts, time or endpoints have run out.
---@param now number
---@return fairkeel.Peer?
function Attempts:next(now)
    local backend = self.backend
    local retry = backend.spec.retry
    if self.made == 0 then
        self.started_at = now
    elseif self.made >= retry.attempts or now - self.started_at >= (retry.timeout or math.huge) then
        return nil
    end
    local endpoint = backend.picker and backend.picker:pick(self.tried) or self:second_chance()
    if not endpoint then
        return nil
    end
    self.made = self.made + 1
    self.peer = endpoint.peer
    backend.peers:open(endpoint.peer)
    return endpoint.peer
end

---Whether the open attempt could be followed by one to another endpoint.
---@return boolean
function Attempts:has_spare()
    local backend = self.backend
    local untried = #backend.usable - 1
    if self.tried then
        for peer in pairs(self.tried) do
            if peer ~= self.peer and backend.by_peer[peer] then
                untried = untried - 1
            end
        end
    end
    return untried > 0 and self.made < backend.spec.retry.attempts
end

return Attempts
