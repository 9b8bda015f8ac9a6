-- One spelling for each IP address, the same as the control plane's, so that it has one count.

local M = {}

---@param text string
---@return integer[]? groups The two that an IPv4 address makes.
local function ipv4_groups(text)
    local numbers = { text:match("^(%d+)%.(%d+)%.(%d+)%.(%d+)$") }
    for i, digits in ipairs(numbers) do
        numbers[i] = tonumber(digits)
        if numbers[i] > 255 or digits:find("^0.") then
            return nil
        end
    end
    return numbers[1] and { numbers[1] * 256 + numbers[2], numbers[3] * 256 + numbers[4] }
end

---@param text string
---@return integer[]?
local function groups_of(text)
    local groups = {}
    for group in (text == "" and "" or text .. ":"):gmatch("(.-):") do
        if not group:find("^%x%x?%x?%x?$") then
            return nil
        end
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
    if not text:find(":", 1, true) then
        return ipv4_groups(text) and text
    end
    local bare = text:match("^%[(.*)%]$") or text
    local start, rest = bare:match("^(.*:)(.*)")
    local dotted = ipv4_groups(rest)
    bare = dotted and ("%s%x:%x"):format(start, dotted[1], dotted[2]) or bare
    local head, tail = bare:match("^(.-)::(.*)$")
    local groups, last = groups_of(head or bare), groups_of(tail or "")
    if not (groups and last) or (tail and #groups + #last > 7) then
        return nil
    end
    for _ = #groups + #last + 1, tail and 8 or 0 do
        groups[#groups + 1] = 0
    end
    for _, group in ipairs(last) do
        groups[#groups + 1] = group
    end
    return #groups == 8 and spell(groups) or nil
end

return M
