-- The snapshot as the control plane ships it: named JSON parts under a head that seals them.
local Pools = require("fairkeel.balancer.pools")
local Router = require("fairkeel.routing.router")
local algorithms = require("fairkeel.balancer.algorithms")
local json = require("cjson").new()
local keys = require("fairkeel.routing.keys")
local rules = require("fairkeel.flow.rules")

-- A bad pattern costs only its own rule, and is reported when workers compile it.
local ANY_PATTERN = { check = function() end } ---@type any

local M = { FORMAT = 1 }

---@class fairkeel.Head
---@field format integer
---@field version integer
---@field digest string
---@field publisher string

---@class fairkeel.Snapshot
---@field head fairkeel.Head
---@field parts table<string, string>

---@class fairkeel.BackendSpec
---@field algorithm string
---@field retry {attempts: integer, timeout?: number, on5xx?: true}
---@field timeouts {connect: number, send: number, read: number}
---@field endpoints {host: string, port: integer, weight: number, dns?: boolean}[]
---@field hash_by? fairkeel.KeySpec
---@field load_bound? number
---@field ejection? fairkeel.EjectionSpec
---@field health_check? fairkeel.HealthCheckSpec
---@field slow_start? number
---@field protocol? string Nil for plain HTTP.
---@field verify? true
---@field server_name? string In place of each endpoint's DNS name.

---@alias fairkeel.TlsSpec {hosts: table<string, string>, default?: string} Certificates' ids.

---@alias fairkeel.EjectionSpec {streak: integer, margin: number, base: number, most: number}

---@class fairkeel.HealthCheckSpec
---@field path string
---@field host? string
---@field interval number
---@field timeout number
---@field fall integer
---@field rise integer

---What the leader has learnt of a part, kept so that only changed parts are read again.
---@class fairkeel.PartFacts
---@field text string
---@field sum string
---@field line string Its share of the digest.
---@field names string[] The DNS names in it.
---@field needs string[] The parts that it refers to.

---@param text any
---@return fairkeel.Head? head
---@return string? err
function M.parse_head(text)
    local ok, head = pcall(json.decode, text)
    if not ok or type(head) ~= "table" or type(head.format) ~= "number" then
        return nil, "the snapshot's head is unreadable"
    end
    if head.format ~= M.FORMAT then
        return nil, ("the snapshot has format %d; upgrade this proxy"):format(head.format)
    end
    if type(head.version) ~= "number" or type(head.digest) ~= "string" then
        return nil, "the snapshot's head is incomplete"
    end
    return head
end

---@param part string
---@return string? backend
function M.backend_name(part)
    return part:match("^backend/(.+)")
end

---@param part string
---@return string? id
function M.filter_id(part)
    return part:match("^filter/(.+)")
end

---Many routes are spread over several parts, by host.
---@param part string
---@return boolean
function M.is_routes(part)
    return part == "routes" or part:sub(1, 7) == "routes/"
end

---@param part string
---@return boolean
function M.is_certificate(part)
    return part:sub(1, 5) == "cert/"
end

---@param spec fairkeel.BackendSpec
---@param facts fairkeel.PartFacts
local function inspect_backend(spec, facts)
    if not algorithms[spec.algorithm] then
        error(("unknown algorithm %s; upgrade this proxy"):format(spec.algorithm), 0)
    end
    if spec.protocol and not Pools.PROTOCOLS[spec.protocol] then
        error(("unknown protocol %s; upgrade this proxy"):format(spec.protocol), 0)
    end
    if spec.hash_by then
        keys.compile(spec.hash_by)
    end
    local timeouts = spec.timeouts
    assert(
        spec.retry.attempts >= 1 and math.min(timeouts.connect, timeouts.send, timeouts.read) > 0
    )
    for _, entry in ipairs(spec.endpoints) do
        assert(type(entry.host) == "string" and entry.port > 0 and entry.weight >= 0)
        if entry.dns then
            table.insert(facts.names, entry.host)
        end
    end
end

---Raises if workers could not serve the part.
---@param name string
---@param facts fairkeel.PartFacts
local function inspect(name, facts)
    local content = json.decode(facts.text)
    if M.is_routes(name) then
        Router.new(content.routes)
        local needs = facts.needs
        for _, route in ipairs(content.routes) do
            needs[#needs + 1] = route.backend and "backend/" .. route.backend
            for _, id in ipairs(route.filters or {}) do
                needs[#needs + 1] = "filter/" .. id
            end
        end
    elseif M.filter_id(name) then
        for i, backend in ipairs(content.backends) do
            facts.needs[i] = "backend/" .. backend
        end
    elseif name == "admission" then
        for backend in pairs(rules.compile(content, "", ANY_PATTERN).by_backend) do
            table.insert(facts.needs, "backend/" .. backend)
        end
    elseif name == "tls" then
        facts.needs[1] = content.default and "cert/" .. content.default
        for _, id in pairs(content.hosts) do
            table.insert(facts.needs, "cert/" .. id)
        end
    elseif M.is_certificate(name) then
        assert(type(content.chain) == "string" and type(content.key) == "string")
    elseif M.backend_name(name) then
        inspect_backend(content, facts)
    else
        error("unknown kind of part; upgrade this proxy", 0)
    end
end

---@class fairkeel.Candidate
---@field head fairkeel.Head
---@field parts table<string, fairkeel.PartFacts>
---@field order string[] The parts' names, as the digest has them.

---@param parts table<string, fairkeel.PartFacts>
---@return string[]
local function order_of(parts)
    local lines, names = {}, {}
    for name, facts in pairs(parts) do
        lines[#lines + 1], names[facts.line] = facts.line, name
    end
    table.sort(lines)
    for i, line in ipairs(lines) do
        lines[i] = names[line]
    end
    return lines
end

---Checks that a snapshot is whole and that this version can serve it.
---@param snapshot fairkeel.Snapshot
---@param earlier? fairkeel.Candidate The result of an earlier check.
---@param md5 fairkeel.Hash
---@return fairkeel.Candidate? candidate
---@return string? err
function M.check(snapshot, earlier, md5)
    local known, order = earlier and earlier.parts or {}, earlier and earlier.order
    local all, count = {}, 0
    for name, text in pairs(snapshot.parts) do
        local facts = known[name]
        if not facts or facts.text ~= text then
            order = facts and order
            local sum = md5(text)
            local line = name .. " " .. sum .. "\n"
            facts = { text = text, sum = sum, line = line, names = {}, needs = {} }
            local ok, err = pcall(inspect, name, facts)
            if not ok then
                return nil, ("part %q cannot be served: %s"):format(name, err)
            end
        end
        all[name], count = facts, count + 1
    end
    order = order and #order == count and order or order_of(all)
    local lines = {}
    for i, name in ipairs(order) do
        lines[i] = all[name].line
    end
    if not all.routes or md5(table.concat(lines)) ~= snapshot.head.digest then
        return nil, "its parts do not match its digest"
    end
    for _, facts in pairs(all) do
        for _, needed in ipairs(facts.needs) do
            if not all[needed] then
                return nil, ("part %q is missing"):format(needed)
            end
        end
    end
    return { head = snapshot.head, parts = all, order = order }
end

return M
