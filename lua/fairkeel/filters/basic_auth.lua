-- Asks for a name and a password.

local UNAUTHORIZED = 401
local REMEMBERED_FOR_S = 300
-- As in htpasswd. SHA-crypt's time grows with the length.
local LONGEST_PASSWORD = 255
local SCHEME = "Basic "

local M = {}

---@class fairkeel.BasicAuth
---@field users table<string, string> Hashes by name.
---@field hashes string[]
---@field challenge string
---@field credentials fairkeel.Credentials

---@param spec {users: table<string, string>, challenge: string}
---@param tools fairkeel.FilterTools
---@return fairkeel.BasicAuth
function M.compile(spec, tools)
    local hashes = {}
    for _, hash in pairs(spec.users) do
        hashes[#hashes + 1] = hash
    end
    table.sort(hashes)
    return {
        users = spec.users,
        hashes = hashes,
        challenge = spec.challenge,
        credentials = tools.credentials,
    }
end

---An unknown name is checked against some user's hash, always the same one, so that the time
---taken does not tell which names exist.
---@param auth fairkeel.BasicAuth
---@param user string
---@return string hash
local function decoy_for(auth, user)
    local high, low = auth.credentials.digest(auth.hashes[1] .. user):byte(1, 2)
    return auth.hashes[(high * 256 + low) % #auth.hashes + 1]
end

---@param auth fairkeel.BasicAuth
---@param header string
---@param user string As nginx has read it, so that the name in the log is the one checked.
---@return string? password
local function password_in(auth, header, user)
    local pair = auth.credentials.decode_base64(header:match("^ *(.*)", #SCHEME + 1))
    local password = pair and pair:sub(1, #user + 1) == user .. ":" and pair:sub(#user + 2)
    -- C would read only as far as a zero byte.
    return password
            and #password <= LONGEST_PASSWORD
            and not password:find("\0", 1, true)
            and password
        or nil
end

---@param auth fairkeel.BasicAuth
---@param exchange fairkeel.Exchange
---@return boolean
local function is_known(auth, exchange)
    -- Read before the header goes, after which nginx has only its own note of the variable.
    local user, header = exchange:variable("remote_user"), exchange:variable("http_authorization")
    if not (user and header) or user == "" then
        return false
    end
    local credentials, real = auth.credentials, auth.users[user]
    local hash = real or decoy_for(auth, user)
    -- With the hash in it, so that a changed password stops working at once.
    local key = credentials.digest(hash .. "\n" .. header)
    if credentials.logins:get(key) and real then
        return true
    end
    local password = password_in(auth, header, user)
    if not password then
        return false
    end
    local matches = credentials.password_matches(password, hash)
    if matches == nil then
        exchange:complain("basicAuth", "this system's crypt() cannot compute a user's kind of hash")
    end
    if not (matches and real) then
        return false
    end
    credentials.logins:set(key, true, REMEMBERED_FOR_S)
    return true
end

---@param auth fairkeel.BasicAuth
---@param exchange fairkeel.Exchange
---@return integer? status
function M.request(auth, exchange)
    if not is_known(auth, exchange) then
        exchange:set_response_header("WWW-Authenticate", auth.challenge)
        return UNAUTHORIZED
    end
    exchange:set_header("authorization", nil)
end

return M
