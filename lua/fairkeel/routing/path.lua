-- The path that rules match on: decoded, with dot segments and doubled slashes removed.
local find, sub = string.find, string.sub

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

return M
