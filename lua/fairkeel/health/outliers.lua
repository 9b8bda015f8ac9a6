-- Ejects endpoints that fail, and lets one trial request at a time decide their return.
local standing = require("fairkeel.health.standing")

-- Rates are taken over this window and the one before.
local WINDOW_S = 10
-- A tally is one number, so that one atomic call counts the attempt and its failure.
local FAILURE = 2 ^ 26
local FEWEST_FAILURES = 5
-- In a pool that fails evenly, chance reaches this about once in 250,000 comparisons.
local LEAST_EVIDENCE = 10
-- Once a worker has seen this many in a window, it posts an endpoint's good attempts in batches.
local BUSY, BATCH = 64, 8
local LONGEST_TRIAL_S = 30
local CLAIM_AGAIN_S = 0.05
local FORGOTTEN_AFTER_S = 3600

---@alias fairkeel.Verdict "good"|"failed"|"neutral"

---@alias fairkeel.TallyKeys {tally: string, streak: string, posted: integer, unposted: integer}

---@class fairkeel.Outliers
---@field trial_at number When an ejected endpoint may next be tried.
---@field private backend fairkeel.Backend
---@field private board fairkeel.Board
---@field private spec fairkeel.EjectionSpec
---@field private window integer
---@field private pool_key string
---@field private keys table<fairkeel.Endpoint, fairkeel.TallyKeys> For this window.
local Outliers = {}
Outliers.__index = Outliers

---@param status? integer Nil if the client left before there was one.
---@return fairkeel.Verdict
function Outliers.verdict_on(status)
    if status and status < 400 then
        return "good"
    end
    -- A client can provoke 501 and 505 from any endpoint, and 508 from another Fairkeel.
    local is_provokable = status == 501 or status == 505 or status == 508
    local has_failed = status and status >= 500 and not is_provokable
    return has_failed and "failed" or "neutral"
end

-- UNKNOWN, INTERNAL, UNAVAILABLE and DATA_LOSS. The other codes say more about the call.
local GRPC_FAILURES = { ["2"] = true, ["13"] = true, ["14"] = true, ["15"] = true }

---@param status? integer
---@param code? string The grpc-status among the headers, as when a call fails at once.
---@return fairkeel.Verdict
function Outliers.verdict_on_grpc(status, code)
    if status ~= 200 or not code or code == "0" then
        return Outliers.verdict_on(status)
    end
    return GRPC_FAILURES[code] and "failed" or "neutral"
end

---Made anew whenever the backend's usable endpoints change.
---@param backend fairkeel.Backend
---@return fairkeel.Outliers
function Outliers.new(backend)
    return setmetatable({
        backend = backend,
        board = backend.board,
        spec = backend.spec.ejection,
        trial_at = backend.ejected[1] and 0 or math.huge,
        window = -1,
    }, Outliers)
end

---@private
---@param endpoint fairkeel.Endpoint
---@param now number
---@return fairkeel.TallyKeys
function Outliers:keys_of(endpoint, now)
    local board, window = self.board, math.floor(now / WINDOW_S)
    if window ~= self.window then
        self.window, self.pool_key, self.keys = window, board:key("tally" .. window), {}
    end
    local keys = self.keys[endpoint]
    if not keys then
        keys = {
            tally = board:key("tally" .. window, endpoint),
            streak = board:key("streak", endpoint),
            posted = 0,
            unposted = 0,
        }
        self.keys[endpoint] = keys
    end
    return keys
end

---@param tally number
---@return integer attempts
---@return integer failures
local function unpack_tally(tally)
    return tally % FAILURE, math.floor(tally / FAILURE)
end

---@param attempts integer
---@param failures integer
---@return number log_likelihood Of the tally, at its own rate.
local function fit(attempts, failures)
    if failures <= 0 or failures >= attempts then
        return 0
    end
    local rate = failures / attempts
    return failures * math.log(rate) + (attempts - failures) * math.log(1 - rate)
end

---A likelihood-ratio test: with few failures, standard errors make chance look rarer than it is.
---@private
---@param endpoint fairkeel.Endpoint
---@param own number Its tally in this window.
---@param pool number The backend's.
---@return boolean
function Outliers:stands_out(endpoint, own, pool)
    local board, earlier = self.board, "tally" .. self.window - 1
    local attempts, failures = unpack_tally(own + board:number(board:key(earlier, endpoint)))
    local all, all_failures = unpack_tally(pool + board:number(board:key(earlier)))
    local others, their_failures = all - attempts, all_failures - failures
    if failures < FEWEST_FAILURES or others <= 0 then
        return false
    end
    return failures / attempts - their_failures / others >= self.spec.margin
        and fit(attempts, failures) + fit(others, their_failures) - fit(all, all_failures)
            >= LEAST_EVIDENCE
end

---@private
---@param endpoint fairkeel.Endpoint
---@param strikes integer
---@param at number
---@param ends_at number
---@param ttl_s number
function Outliers:note(endpoint, strikes, at, ends_at, ttl_s)
    self.board:announce("ejection", endpoint, ("%d %.3f %.3f"):format(strikes, at, ends_at), ttl_s)
end

---@private
---@param endpoint fairkeel.Endpoint
---@param earlier? fairkeel.Ejection
---@param now number
function Outliers:eject(endpoint, earlier, now)
    local strikes = earlier and earlier.strikes + 1 or 1
    local time_s = math.min(self.spec.base * 2 ^ (strikes - 1), self.spec.most)
    local at = earlier and earlier.ends_at > 0 and earlier.at or now
    self:note(endpoint, strikes, at, now + time_s, time_s + FORGOTTEN_AFTER_S)
    self.backend:report(endpoint, ("is ejected for %gs"):format(time_s))
    if self.backend.on_ejection then
        self.backend.on_ejection(self.backend.name)
    end
end

---So that old failures neither eject it again nor make the others look better.
---@private
---@param endpoint fairkeel.Endpoint
---@param now number
function Outliers:wipe(endpoint, now)
    local board = self.board
    board:clear(self:keys_of(endpoint, now).streak)
    for window = self.window - 1, self.window do
        local key, pool_key = board:key("tally" .. window, endpoint), board:key("tally" .. window)
        board:add(pool_key, -math.min(board:number(key), board:number(pool_key)), 2 * WINDOW_S)
        board:clear(key)
    end
end

---With the cap reached and yet another endpoint failing, those that are out may be the better
---ones by now, as in a rolling restart. So their trials are brought forward, at no further strike.
---@private
---@param now number
function Outliers:hurry(now)
    local board, ejected = self.board, self.backend.ejected
    if not (ejected[1] and board:claim(board:key("hurry"), self.spec.base)) then
        return
    end
    for _, endpoint in ipairs(ejected) do
        local noted = standing.ejection(board, endpoint)
        if noted and noted.ends_at > now then
            self:note(endpoint, math.max(noted.strikes - 1, 0), noted.at, now, FORGOTTEN_AFTER_S)
        end
    end
end

---Counts an ordinary attempt's outcome.
---@param endpoint fairkeel.Endpoint
---@param verdict fairkeel.Verdict
---@param now number
function Outliers:record(endpoint, verdict, now)
    if verdict == "neutral" or endpoint.ejection then
        return
    end
    local board, keys = self.board, self:keys_of(endpoint, now)
    local attempts, is_good = keys.unposted + 1, verdict == "good"
    if is_good then
        board:clear(keys.streak)
    end
    if is_good and attempts < BATCH and keys.posted >= BUSY then
        keys.unposted = attempts
        return
    end
    keys.posted, keys.unposted = keys.posted + attempts, 0
    local amount = is_good and attempts or FAILURE + attempts
    local own = board:add(keys.tally, amount, 2 * WINDOW_S)
    local pool = board:add(self.pool_key, amount, 2 * WINDOW_S)
    if is_good then
        return
    end
    local is_outlier = board:add(keys.streak, 1, FORGOTTEN_AFTER_S) >= self.spec.streak
        or self:stands_out(endpoint, own, pool)
    if not is_outlier then
        return
    end
    -- This attempt may be old, and with it our picture of who is out.
    local backend = self.backend
    backend:review(now)
    if not backend.by_peer[endpoint.peer] then
        return
    elseif #backend.ejected + 2 > #backend.usable then
        return self:hurry(now)
    end
    local earlier = standing.ejection(board, endpoint)
    if not earlier or earlier.ends_at == 0 then
        self:eject(endpoint, earlier, now)
        self:wipe(endpoint, now)
    end
end

---Whether only the cap keeps it in service.
---@param endpoint fairkeel.Endpoint
---@param now number
---@return boolean
function Outliers:is_failing(endpoint, now)
    return self.board:number(self:keys_of(endpoint, now).streak) >= self.spec.streak
end

---@private
---@param endpoint fairkeel.Endpoint
---@return boolean
function Outliers:claim(endpoint)
    local board, timeouts = self.board, self.backend.spec.timeouts
    local key = board:key("trial", endpoint)
    if not board:claim(key, math.min(timeouts.connect + timeouts.read, LONGEST_TRIAL_S)) then
        return false
    end
    -- Another worker's trial may have ended since we looked.
    if board:has_news() then
        board:clear(key)
        return false
    end
    return true
end

---An ejected endpoint that this request is to try; `end_trial` must follow.
---@param now number
---@param key? string What the request is hashed by.
---@return fairkeel.Endpoint?
function Outliers:begin_trial(now, key)
    local picker, chosen = self.backend.picker, nil
    self.trial_at = math.huge
    for _, endpoint in ipairs(self.backend.ejected) do
        local ejection = endpoint.ejection --[[@as fairkeel.Ejection]]
        local is_due = not chosen and now >= ejection.ends_at
        if is_due and not (key and picker and picker.owns and not picker:owns(endpoint, key)) then
            ejection.ends_at = now + CLAIM_AGAIN_S
            chosen = self:claim(endpoint) and endpoint or nil
        end
        self.trial_at = math.min(self.trial_at, ejection.ends_at)
    end
    return chosen
end

---@param endpoint fairkeel.Endpoint
---@param verdict fairkeel.Verdict A neutral one leaves the decision to the next request.
---@param now number
---@param began_at number
function Outliers:end_trial(endpoint, verdict, now, began_at)
    local earlier = standing.ejection(self.board, endpoint)
    if not earlier or earlier.ends_at == 0 or earlier.ends_at > began_at then
        -- It outlasted its claim, and a later trial has decided.
        return
    elseif verdict == "failed" then
        self:eject(endpoint, earlier, now)
    elseif verdict == "good" then
        self:wipe(endpoint, now)
        standing.begin_warming(self.backend, endpoint, now)
        -- Its strikes are kept for a while, so that one that flaps stays out ever longer.
        self:note(endpoint, earlier.strikes, now, 0, self.spec.most)
        self.backend:report(endpoint, "passed its trial, and is back")
    end
    self.board:clear(self.board:key("trial", endpoint))
end

return Outliers
