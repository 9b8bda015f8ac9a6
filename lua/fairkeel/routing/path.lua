-- The path that rules match on: decoded, with dot segments and doubled slashes removed.
local byte, find, sub = string.byte, string.find, string.sub

local PERCENT, SLASH = byte("%/", 1, 2)

local M = {}

---@param hex string
---@return string
local function unescape(hex)
    return string.char(tonumber(hex, 16))
end

---@param text string
---@return string
function M.decode(text)
    return (text:gsub("%%(%x%x)", unescape))
end

---@param char string
---@return string
local function escape(char)
    return ("%%%02X"):format(byte(char))
end

---@param text string
---@param class string A Lua pattern for one byte that is to be escaped.
---@return string
function M.encode(text, class)
    return (text:gsub(class, escape))
end

---Removes literal dot segments and empty ones, and leaves escapes alone.
---@param raw string
---@return string
local function resolve(raw)
    local kept, last = {}, ""
    for segment in raw:gmatch("/([^/]*)") do
        last = segment
        if segment == ".." then
            kept[#kept] = nil
        elseif segment ~= "." and segment ~= "" then
            kept[#kept + 1] = segment
        end
    end
    if last == "" or last == "." or last == ".." then
        kept[#kept + 1] = ""
    end
    return "/" .. table.concat(kept, "/")
end

---@param path string
---@return boolean
local function has_dot_segment(path)
    return find(path, "/.", 1, true) ~= nil and find(path .. "/", "/%.%.?/") ~= nil
end

---@param target string As the client sent it, with its query.
---@return string? path Nil if the proxy and a backend could disagree on what it names.
---@return string? forward What to send in place of `target`, if it had dot segments.
function M.normalise(target)
    local query_at = find(target, "?", 1, true)
    local path = query_at and sub(target, 1, query_at - 1) or target
    if path == "" then
        return "/"
    end
    if find(path, "#", 1, true) then
        return nil
    end
    local forward
    if has_dot_segment(path) then
        path = resolve(path)
        forward = query_at and path .. sub(target, query_at) or path
    end
    if find(path, "%", 1, true) then
        path = M.decode(path)
        if has_dot_segment(path) then
            return nil
        end
    end
    if find(path, "//", 1, true) then
        path = path:gsub("//+", "/")
    end
    return path, forward
end

---@param raw string
---@return boolean has Also if it shows only after decoding.
function M.has_dot_segment(raw)
    return has_dot_segment(find(raw, "%", 1, true) and M.decode(raw) or raw)
end

---@param raw string
---@param at integer
---@return integer? code Of the decoded byte that is spelt there.
---@return integer width
local function read(raw, at)
    local code = byte(raw, at)
    local escaped = code == PERCENT and tonumber(raw:match("^%x%x", at + 1) or "", 16)
    return escaped or code, escaped and 3 or 1
end

---@param raw string
---@param at integer
---@param count integer Bytes of the normalised path. Slashes in a row are one.
---@return integer at
local function skip(raw, at, count)
    local was_slash = false
    while at <= #raw do
        local code, width = read(raw, at)
        if not (was_slash and code == SLASH) then
            if count == 0 then
                break
            end
            count = count - 1
        end
        at, was_slash = at + width, code == SLASH
    end
    return at
end

---@param raw string A path with its escapes, and no dot segment.
---@param first integer In the normalised path.
---@param last integer
---@return string piece As `raw` spells it.
function M.spelling(raw, first, last)
    local from = skip(raw, 1, first - 1)
    return (sub(raw, from, skip(raw, from, last - first + 1) - 1))
end

return M
