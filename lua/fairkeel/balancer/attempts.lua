-- One request's attempts: which endpoint is next, whether another try may follow, and the one
-- count that is open at any time.
local clear_table = require("table.clear")
local new_table = require("table.new")

-- Room for all of them, since growing a table costs more than making it.
local FIELDS = 16
local MOST_SPARE = 256

---@class fairkeel.Attempts
---@field backend fairkeel.Backend
---@field made integer
---@field endpoint fairkeel.Endpoint|false Where an attempt is open.
---@field opened_at number
---@field unjudged fairkeel.Endpoint|false Where the latest attempt went, until its verdict.
---@field pass? fairkeel.Pass What the request holds of a flow policy.
---@field exchange? fairkeel.Exchange
---@field seating? fairkeel.Seating
---@field pin? fairkeel.Pin
---@field is_full? boolean The last call of `next` found endpoints, but none with room.
---@field is_prepared? boolean The open attempt is one that nginx has yet to make.
---@field rounds? integer How often it has waited for room after a failed attempt.
---@field upstream? string The URL of its upstream block, unless that is the plain one.
---@field is_grpc? boolean
---@field private key? string What the request is hashed by.
---@field private trial_of? fairkeel.Outliers Set while the open attempt is a trial.
---@field private started_at number
---@field private tried? table<fairkeel.Peer, "dropped"|"failed">
local Attempts = {}
Attempts.__index = Attempts

---@type fairkeel.Attempts[]
local spare = {}
local spares = 0

---@param backend fairkeel.Backend
---@param key? string
---@return fairkeel.Attempts
function Attempts.new(backend, key)
    local self = spare[spares]
    if self then
        spare[spares], spares = nil, spares - 1
    else
        self = setmetatable(new_table(0, FIELDS), Attempts)
    end
    self.backend, self.key, self.made, self.started_at, self.opened_at = backend, key, 0, 0, 0
    self.endpoint, self.unjudged = false, false
    return self
end

---For one that nothing refers to any more. It is most of what a plain request would allocate.
function Attempts:recycle()
    if spares < MOST_SPARE then
        clear_table(self)
        spares = spares + 1
        spare[spares] = self
    end
end

---Says, once, how the latest attempt went.
---@param verdict fairkeel.Verdict
---@param latency_s? number
function Attempts:judge(verdict, latency_s)
    local backend, endpoint, trial_of = self.backend, self.unjudged, self.trial_of
    if not endpoint then
        return
    end
    self.unjudged = false
    if trial_of then
        self.trial_of = nil
        trial_of:end_trial(endpoint, verdict, backend.clock(), self.opened_at)
    elseif backend.outliers then
        backend.outliers:record(endpoint, verdict, backend.clock())
    end
    local picker = backend.picker
    if picker and picker.observe then
        picker:observe(endpoint, verdict, latency_s)
    end
end

---Releases the open attempt, if there is one.
function Attempts:close()
    local endpoint = self.endpoint
    if endpoint then
        self.endpoint = false
        self.backend.peers:close(endpoint.peer)
    end
    if self.seating then
        self.seating:release()
    end
end

---Takes back an open attempt that was never made.
function Attempts:withdraw()
    if self.endpoint then
        self.made = self.made - 1
        self:close()
        self:judge("neutral")
    end
end

---@param dropped boolean The endpoint took the request and closed the connection, which is what
---a keep-alive connection that had gone stale looks like.
function Attempts:fail(dropped)
    if self.endpoint then
        self.tried = self.tried or {}
        self.tried[self.endpoint.peer] = dropped and "dropped" or "failed"
        self:close()
        self:judge("failed", self.backend.clock() - self.opened_at)
    end
end

---@param endpoint fairkeel.Endpoint
---@return boolean
function Attempts:has_failed(endpoint)
    return self.tried ~= nil and self.tried[endpoint.peer] ~= nil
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

---@private
---@param now number
---@return fairkeel.Endpoint?
function Attempts:choose(now)
    local backend = self.backend
    local outliers, picker, seating = backend.outliers, backend.picker, self.seating
    local pinned = self.pin and self.pin:find(self.tried)
    -- A request that has failed once is not put at risk again, nor a session that is being served.
    if
        outliers
        and now >= outliers.trial_at
        and not self.tried
        and (not pinned or outliers:is_failing(pinned, now))
    then
        local endpoint = outliers:begin_trial(now, self.key)
        if endpoint and seating and not seating:try(endpoint) then
            outliers:end_trial(endpoint, "neutral", now, now)
        elseif endpoint then
            self.trial_of = outliers
            return endpoint
        end
    end
    if not seating then
        return pinned or picker and picker:pick(self.tried, self.key) or self:second_chance()
    elseif pinned then
        self.is_full = not seating:insist(pinned)
        return not self.is_full and pinned or nil
    end
    local endpoint, is_full = seating:pick(self.tried, self.key)
    if not (endpoint or is_full) then
        endpoint = self:second_chance()
        is_full = endpoint and not seating:try(endpoint)
    end
    self.is_full = is_full
    return not is_full and endpoint or nil
end

---Opens the next attempt, unless attempts, time or endpoints have run out.
---@param now number
---@return fairkeel.Peer?
function Attempts:next(now)
    local backend = self.backend
    local retry = backend.spec.retry
    self.is_full = nil
    if self.made == 0 then
        self.started_at = now
    elseif self.made >= retry.attempts or now - self.started_at >= (retry.timeout or math.huge) then
        return nil
    end
    backend:review(now)
    local endpoint = self:choose(now)
    if not endpoint then
        return nil
    end
    self.made = self.made + 1
    self.endpoint, self.opened_at, self.unjudged = endpoint, now, endpoint
    backend.peers:open(endpoint.peer)
    return endpoint.peer
end

---Whether the open attempt could be followed by one to another endpoint.
---@return boolean
function Attempts:has_spare()
    local backend, open = self.backend, self.endpoint and self.endpoint.peer
    local untried = #backend.usable - (self.trial_of and 0 or 1)
    if self.tried then
        for peer in pairs(self.tried) do
            if peer ~= open and backend.by_peer[peer] then
                untried = untried - 1
            end
        end
    end
    return untried > 0 and self.made < backend.spec.retry.attempts
end

return Attempts
