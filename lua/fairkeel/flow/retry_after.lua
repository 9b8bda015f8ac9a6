-- The hint on a refusal. It grows with the time for which a level has been refusing, and is
-- spread out, so that obedient clients do not come back together.

local LONGEST_BASE_S = 30
local CALM_AFTER_S = 2

---@param dict fairkeel.Dict
---@param level string A name that is unique over all policies.
---@param now number
---@param random fairkeel.Random
---@return integer seconds
return function(dict, level, now, random)
    local key = "overload " .. level
    local since = dict:get(key) or now
    -- Each worker caches its own clock, so another's `since` can lie ahead of this `now`.
    local refusing_s = math.max(now - since, 0)
    local base_s = math.min(1 + math.floor(refusing_s / 2), LONGEST_BASE_S)
    -- Clients that obey leave gaps, which must not look like the end of the overload.
    dict:safe_set(key, since, base_s + CALM_AFTER_S)
    return base_s + random(base_s + 2) - 1
end
