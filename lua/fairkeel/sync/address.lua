-- One spelling for each IP address, the same as the control plane's, so that it has one count.

local M = {}

---@param text string
---@return integer[]
local function groups_of(text)
    local groups = {}
    for group in text:gmatch("%x+") do
        groups[#groups + 1] = tonumber(group, 16)
    end
    return groups
end

---@param groups integer[]
---@return string
local function spell(groups)
    if table.concat(groups, ":", 1, 6) == "0:0:0:0:0:65535" then
        local high, low, floor = groups[7], groups[8], math.floor
        return ("%d.%d.%d.%d"):format(floor(high / 256), high % 256, floor(low / 256), low % 256)
    end
    -- RFC 5952: the first longest run of two or more zeros becomes "::".
    local hex, run, longest, ends_at = {}, 0, 1, nil
    for i, group in ipairs(groups) do
        hex[i] = ("%x"):format(group)
        run = group == 0 and run + 1 or 0
        if run > longest then
            longest, ends_at = run, i
        end
    end
    if not ends_at then
        return "[" .. table.concat(hex, ":") .. "]"
    end
    local before = table.concat(hex, ":", 1, ends_at - longest)
    return "[" .. before .. "::" .. table.concat(hex, ":", ends_at + 1) .. "]"
end

---@param text string IPv6 may have brackets or not.
---@return string? host Nil if `text` is no IP address.
function M.canonical(text)
    if text:find("^%d+%.%d+%.%d+%.%d+$") then
        return text
    end
    local bare = text:match("^%[?([%x:]+)%]?$")
    if not bare then
        return nil
    end
    local head, tail = bare:match("^(.-)::(.*)$")
    local groups = groups_of(head or bare)
    if tail then
        local last = groups_of(tail)
        for _ = #groups + #last + 1, 8 do
            groups[#groups + 1] = 0
        end
        for _, group in ipairs(last) do
            groups[#groups + 1] = group
        end
    end
    return #groups == 8 and spell(groups) or nil
end

return M
