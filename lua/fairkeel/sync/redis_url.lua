local M = {}

---@class fairkeel.RedisTarget
---@field host string A name, an IP address, or "unix:" and a path.
---@field port? integer
---@field user? string
---@field password? string
---@field database integer

---@param text? string
---@return string?
local function unescape(text)
    if not text or text == "" then
        return nil
    end
    return (
        text:gsub("%%(%x%x)", function(hex)
            return string.char(tonumber(hex, 16))
        end)
    )
end

---@param url string
---@return fairkeel.RedisTarget? target Nil for any other form of URL.
function M.parse(url)
    local scheme, rest = url:match("^(%a+):(.+)$")
    if not scheme then
        return nil
    end
    rest = rest:gsub("^//", "")
    local login, place = rest:match("^([^/]*)@(.*)$")
    local user, password = (login or ""):match("^([^:]*):?(.*)$")
    place = place or rest
    local host, port, database
    if scheme:lower() == "unix" then
        local path, query = place:match("^([^?]+)(.*)$")
        host = path and "unix:" .. unescape(path)
        database = query == "" and "" or query and query:match("^%?db=(%d+)$")
    elseif scheme:lower() == "redis" then
        host, rest = place:match("^(%b[])(.*)$")
        if not host then
            host, rest = place:lower():match("^([^:/?]+)(.*)$")
        end
        port, database = (rest or ""):match("^:?(%d*)/?(%d*)$")
        port = tonumber(port) or 6379
    end
    if not (host and database) then
        return nil
    end
    return {
        host = host,
        port = port,
        user = unescape(user),
        password = unescape(password),
        database = tonumber(database) or 0,
    }
end

return M
