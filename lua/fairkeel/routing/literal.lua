-- What can be told of a PCRE pattern from its text alone.

local CASELESS = "(?i)"

local M = {}

---@param pattern string
---@return string rest
---@return boolean is_caseless
function M.without_flag(pattern)
    local is_caseless = pattern:sub(1, #CASELESS) == CASELESS
    return is_caseless and pattern:sub(#CASELESS + 1) or pattern, is_caseless
end

---@param pattern string
---@return boolean has Whether a "|" may stand outside every group.
local function may_branch(pattern)
    if pattern:find("\\Q", 1, true) then
        return pattern:find("|", 1, true) ~= nil
    end
    local depth, class_at, skip_to = 0, nil, 0
    for at = 1, #pattern do
        local char = pattern:sub(at, at)
        if at >= skip_to then
            if char == "\\" then
                skip_to = at + 2
            elseif class_at then
                skip_to = pattern:match("^%[:%^?%a+:%]()", at) or skip_to
                class_at = (char ~= "]" or at == class_at) and class_at or nil
            elseif char == "[" then
                class_at = pattern:match("^%[%^?()", at)
            elseif char == "(" or char == ")" then
                depth = depth + (char == "(" and 1 or -1)
            elseif char == "|" and depth <= 0 then
                return true
            end
        end
    end
    return false
end

---@param pattern string
---@return string prefix Every match starts with it; after a leading (?i), in any letter case.
function M.prefix_of(pattern)
    local text = M.without_flag(pattern)
    if may_branch(text) then
        return ""
    end
    local chars, at = {}, text:match("^%^?()")
    while at <= #text do
        local char, after = text:match("^([^\\^$.|?*+()[{])()", at)
        if not char then
            char, after = text:match("^\\(%p)()", at)
        end
        -- A count makes its character optional, even across an empty quotation.
        if not char or text:find("^[?*{]", after) or text:find("^\\[QE]", after) then
            break
        end
        chars[#chars + 1], at = char, after
    end
    return table.concat(chars)
end

---A search has a new limit of steps at each place where it starts; a single match has one.
---@param pattern string One that compiles.
---@return string anchored It finds the same groups from the start of a text.
function M.as_anchored(pattern)
    local text = M.without_flag(pattern)
    local is_anchored = text:sub(1, 1) == "^" and not may_branch(text)
    return is_anchored and pattern or ".*?(?:" .. pattern .. "\\E)"
end

return M
