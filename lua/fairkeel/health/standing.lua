-- Decides from the board's notes which endpoints get requests, and how warm each is.

local WARMING_STEPS = 10
-- A note that expires is no news, so while any endpoint is out the notes are read again.
local REREAD_S = 10

local M = {}

---@class fairkeel.Ejection
---@field strikes integer Ejections in a row.
---@field at number
---@field ends_at number 0 once the endpoint is back.

---@param board fairkeel.Board
---@param endpoint fairkeel.Endpoint
---@return fairkeel.Ejection?
function M.ejection(board, endpoint)
    local strikes, at, ends_at = (board:read("ejection", endpoint) or ""):match("(.+) (.+) (.+)")
    return strikes
        and { strikes = tonumber(strikes), at = tonumber(at), ends_at = tonumber(ends_at) }
end

---Starts an endpoint's slow start, if its backend has one.
---@param backend fairkeel.Backend
---@param endpoint fairkeel.Endpoint
---@param now number
function M.begin_warming(backend, endpoint, now)
    if backend.spec.slow_start then
        backend.board:announce("since", endpoint, now, backend.spec.slow_start)
    end
end

---With every endpoint failing its check, the check is the likelier fault, and is ignored.
---@param backend fairkeel.Backend
---@param has_notes boolean
---@return fairkeel.Endpoint[]
local function healthy_of(backend, has_notes)
    local weighted, healthy = {}, {}
    for _, endpoint in ipairs(backend.endpoints) do
        local is_sick = has_notes
            and backend.spec.health_check
            and backend.board:read("sick", endpoint)
        endpoint.out, endpoint.ejection, endpoint.warmth = is_sick and "unhealthy" or nil, nil, 1
        if endpoint.weight > 0 then
            weighted[#weighted + 1] = endpoint
            healthy[#healthy + 1] = not is_sick and endpoint or nil
        end
    end
    return healthy[1] and healthy or weighted
end

---The cap is applied here, where it is used: workers may eject at once, and pools shrink.
---@param board fairkeel.Board
---@param healthy fairkeel.Endpoint[]
---@return fairkeel.Endpoint[]
local function ejected_of(board, healthy)
    local noted, ejections = {}, {}
    for _, endpoint in ipairs(healthy) do
        local ejection = M.ejection(board, endpoint)
        if ejection and ejection.ends_at > 0 then
            noted[#noted + 1], ejections[endpoint] = endpoint, ejection
        end
    end
    table.sort(noted, function(a, b)
        local a_at, b_at = ejections[a].at, ejections[b].at
        return a_at < b_at or a_at == b_at and a.peer.address < b.peer.address
    end)
    local ejected = {}
    for i = 1, math.min(#noted, #healthy / 2) do
        local endpoint = noted[i]
        ejected[i], endpoint.out, endpoint.ejection = endpoint, "ejected", ejections[endpoint]
    end
    return ejected
end

---@param backend fairkeel.Backend
---@param usable fairkeel.Endpoint[]
---@param now number
---@return number review_at
local function warm(backend, usable, now)
    local step_s, review_at = backend.spec.slow_start / WARMING_STEPS, math.huge
    for _, endpoint in ipairs(usable) do
        local since = backend.board:read("since", endpoint)
        if since and now - since < backend.spec.slow_start then
            local steps = math.max(1, math.floor((now - since) / step_s))
            endpoint.warmth, review_at = steps / WARMING_STEPS, now + step_s / 2
        end
    end
    return review_at
end

---Also sets each endpoint's `out`, `ejection` and `warmth`.
---@param backend fairkeel.Backend
---@param now number
---@return fairkeel.Endpoint[] usable
---@return fairkeel.Endpoint[] ejected
---@return number review_at When time alone will have changed the answer.
function M.assess(backend, now)
    local spec, has_notes = backend.spec, backend.board:catch_up()
    local healthy = healthy_of(backend, has_notes)
    local ejected = has_notes and spec.ejection and ejected_of(backend.board, healthy) or {}
    local usable = {}
    for _, endpoint in ipairs(healthy) do
        usable[#usable + 1] = not endpoint.ejection and endpoint or nil
    end
    local review_at = has_notes and spec.slow_start and warm(backend, usable, now) or math.huge
    for _, endpoint in ipairs(backend.endpoints) do
        review_at = endpoint.out and math.min(review_at, now + REREAD_S) or review_at
    end
    return usable, ejected, review_at
end

return M
