local decode = require("fairkeel.routing.path").decode

local SCHEMES = {
    redis = { port = 6379 },
    rediss = { port = 6379, tls = true },
    ["redis+sentinel"] = { port = 26379, sentinel = true },
    ["rediss+sentinel"] = { port = 26379, sentinel = true, tls = true },
}

local M = {}

---@class fairkeel.RedisPlace
---@field host string A name, an IP address, or "unix:" and a path.
---@field port? integer

---@class fairkeel.RedisLogin
---@field user? string
---@field password? string

---@class fairkeel.RedisTarget
---@field places fairkeel.RedisPlace[] The server, or with `master` the Sentinels.
---@field master? string
---@field login fairkeel.RedisLogin
---@field sentinel_login? fairkeel.RedisLogin
---@field database integer
---@field tls? boolean

---@param text? string
---@return string?
local function unescape(text)
    if not text or text == "" then
        return nil
    end
    return decode(text)
end

---@param text string
---@param default_port integer
---@return fairkeel.RedisPlace[]?
local function places_of(text, default_port)
    local places = {}
    for each in (text:lower() .. ","):gmatch("([^,]*),") do
        local host, port = each:match("^(%b[]):?(%d*)$")
        if not host then
            host, port = each:match("^([^:]+):?(%d*)$")
        end
        if not host then
            return nil
        end
        places[#places + 1] = { host = host, port = tonumber(port) or default_port }
    end
    return places
end

---@param query string
---@return fairkeel.RedisLogin?
local function sentinel_login_of(query)
    local login = {}
    for option in query:gmatch("[^&]+") do
        local name, value = option:match("^sentinel_(%l+)=(.*)$")
        if name ~= "user" and name ~= "password" then
            return nil
        end
        login[name] = unescape(value)
    end
    return login
end

---@param url string
---@return fairkeel.RedisTarget? target Nil for any other form of URL.
function M.parse(url)
    local scheme, rest = url:match("^%s*([%a+]+):(%S+)%s*$")
    if not scheme then
        return nil
    end
    rest = rest:gsub("^//", "")
    local credentials, location = rest:match("^([^/?]*)@(.*)$")
    local user, password = (credentials or ""):match("^([^:]*):?(.*)$")
    local login = { user = unescape(user), password = unescape(password) }
    local path, query = (location or rest):match("^([^?]*)%??(.*)$")
    if scheme:lower() == "unix" then
        local database = query == "" and 0 or tonumber(query:match("^db=(%d+)$"))
        local places = { { host = "unix:" .. (unescape(path) or "") } }
        return path ~= "" and database and { places = places, login = login, database = database }
            or nil
    end
    local kind = SCHEMES[scheme:lower()]
    if not kind then
        return nil
    end
    local hosts, tail = path:match("^([^/]*)(.*)$")
    local places, master, sentinel_login = places_of(hosts, kind.port), nil, nil
    if kind.sentinel then
        master, tail = tail:match("^/([^/]+)(.*)$")
        sentinel_login = sentinel_login_of(query)
        -- A master's name is logged, so a password must not pass for a part of it.
        if not (master and sentinel_login) or master:find("=") or master:find("%%3[dD]") then
            return nil
        end
    elseif query ~= "" or places and places[2] then
        return nil
    end
    local database = tail:match("^/?(%d*)$")
    if not (places and database) then
        return nil
    end
    return {
        places = places,
        master = unescape(master),
        login = login,
        sentinel_login = sentinel_login,
        database = tonumber(database) or 0,
        tls = kind.tls,
    }
end

---@param place fairkeel.RedisPlace
---@return string
function M.label(place)
    return place.port and place.host .. ":" .. place.port or place.host
end

return M
