-- Resolves a name as the rest of the machine would: the hosts file, then DNS with the search
-- list. nginx's own resolver knows neither.
local address = require("fairkeel.sync.address")

local TYPE_A, TYPE_AAAA = 1, 28
local NO_SUCH_NAME = 3
local HOSTS_TTL_S = 5

local M = {}

---@class fairkeel.Found
---@field addresses string[] Empty if the name does not exist.
---@field ttl_s number

---@class fairkeel.ResolvConf
---@field servers {[1]: string, [2]: integer}[]
---@field search string[]
---@field ndots integer

---@alias fairkeel.Query fun(name: string, type: integer): table?, string? As lua-resty-dns answers.

---@param text string
---@return fun(): string[]?
local function lines_of_words(text)
    local lines = text:lower():gmatch("[^\n]+")
    return function()
        local line, words = lines(), {}
        for word in (line or ""):gsub("[#;].*", ""):gmatch("%S+") do
            words[#words + 1] = word
        end
        return line and words
    end
end

---@param text string
---@return fairkeel.ResolvConf
function M.parse_resolv_conf(text)
    local conf = { servers = {}, search = {}, ndots = 1 }
    for words in lines_of_words(text) do
        local keyword = table.remove(words, 1)
        local server = keyword == "nameserver" and address.canonical(words[1] or "")
        if server then
            table.insert(conf.servers, { server, 53 })
        elseif keyword == "search" or keyword == "domain" then
            conf.search = words
        elseif keyword == "options" then
            conf.ndots = tonumber(table.concat(words, " "):match("ndots:(%d+)")) or conf.ndots
        end
    end
    return conf
end

---@param name string
---@param hosts string
---@return string[]
local function from_hosts(name, hosts)
    local v4, v6 = {}, {}
    for words in lines_of_words(hosts) do
        for i = 2, #words do
            local host = words[i] == name and address.canonical(words[1])
            if host then
                table.insert(host:find(":", 1, true) and v6 or v4, host)
            end
        end
    end
    return v4[1] and v4 or v6
end

---@param name string
---@param conf fairkeel.ResolvConf
---@return string[]
local function candidates(name, conf)
    if name:sub(-1) == "." then
        return { name:sub(1, -2) }
    end
    local names = {}
    for _, domain in ipairs(conf.search) do
        if domain ~= "." then
            names[#names + 1] = name .. "." .. domain:gsub("%.$", "")
        end
    end
    local _, dots = name:gsub("%.", "")
    table.insert(names, dots >= conf.ndots and 1 or #names + 1, name)
    return names
end

---@param records table
---@return boolean failed The server could not say whether the name exists.
function M.is_failure(records)
    return records.errcode ~= nil and records.errcode ~= NO_SUCH_NAME
end

---IPv6 is used only for a name without IPv4, or one server would count as two.
---@param name string
---@param query fairkeel.Query
---@return fairkeel.Found? found
---@return string? err
local function from_dns(name, query)
    local found = { addresses = {}, ttl_s = math.huge }
    for _, wanted in ipairs({ TYPE_A, TYPE_AAAA }) do
        local records, err = query(name, wanted)
        if not records or M.is_failure(records) then
            return nil, records and records.errstr or err
        end
        for _, record in ipairs(records) do
            found.ttl_s = math.min(found.ttl_s, record.ttl)
            if record.type == wanted then
                table.insert(found.addresses, address.canonical(record.address))
            end
        end
        if found.addresses[1] or records.errcode then
            break
        end
    end
    return found
end

---@param name string
---@param hosts string The hosts file.
---@param conf fairkeel.ResolvConf
---@param query fairkeel.Query
---@return fairkeel.Found? found Nil if the servers could not say.
---@return string? err
function M.resolve(name, hosts, conf, query)
    local listed = from_hosts((name:gsub("%.$", "")), hosts)
    if listed[1] then
        return { addresses = listed, ttl_s = HOSTS_TTL_S }
    end
    local found, err
    for _, candidate in ipairs(candidates(name, conf)) do
        found, err = from_dns(candidate, query)
        -- After a failure a later candidate could answer, but for a different machine.
        if not found or found.addresses[1] then
            break
        end
    end
    return found, err
end

return M
