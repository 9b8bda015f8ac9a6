local files = require("fairkeel.edge.files")
local lookup = require("fairkeel.sync.lookup")
local platform = require("fairkeel.edge.platform")

local TIMEOUT_MS = 1000

local M = {}

---@param servers {[1]: string, [2]: integer}[]
---@return fairkeel.Query
local function query_on(servers)
    return function(name, record_type)
        local records, err = nil, "no DNS server is configured"
        -- One at a time and in order: the library gives up at the first that refuses.
        for _, server in ipairs(servers) do
            local options = { nameservers = { server }, retrans = 2, timeout = TIMEOUT_MS }
            local resolver
            resolver, err = platform.resolver:new(options)
            if resolver then
                records, err = resolver:query(name, { qtype = record_type })
            end
            if records and not lookup.is_failure(records) then
                break
            end
        end
        return records, err
    end
end

---@param name string
---@param servers? {[1]: string, [2]: integer}[] In place of those in resolv.conf.
---@return fairkeel.Found? found
---@return string? err
function M.resolve(name, servers)
    local conf = lookup.parse_resolv_conf(files.read("/etc/resolv.conf") or "")
    local hosts = files.read("/etc/hosts") or ""
    return lookup.resolve(name, hosts, conf, query_on(servers or conf.servers))
end

return M
