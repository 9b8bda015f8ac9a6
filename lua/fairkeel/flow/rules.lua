-- The flow policies as a worker uses them: which schema, level and flow a request gets.
local keys = require("fairkeel.routing.keys")
local limits = require("fairkeel.flow.limits")
local match = require("fairkeel.flow.match")

local HASH_LENGTH = 12
local LONGEST_SHOWN = 64
local SECRET = { header = true, cookie = true, query = true, user = true }

local M = {}

---@class fairkeel.LevelSpec
---@field name string
---@field depth integer Of its tree.
---@field exempt boolean
---@field shares integer
---@field lendable integer
---@field borrowing? integer
---@field priority integer
---@field flow_seats? integer
---@field queue integer
---@field waiters integer
---@field timeout number

---@class fairkeel.Schema
---@field name string
---@field level fairkeel.LevelSpec
---@field width integer
---@field streams? "hold"|"release"
---@field tests? fairkeel.Test[] Any will do; without them, everything matches.
---@field fair_by {key: fairkeel.Key, pattern?: string, is_secret: boolean}[]

---@class fairkeel.Policy
---@field name string
---@field signature string The same in every worker that has the same rules.
---@field seats? integer
---@field seats_per_endpoint? integer
---@field dry_run boolean
---@field show_keys boolean
---@field headers boolean
---@field levels table<string, fairkeel.LevelSpec>
---@field schemas fairkeel.Schema[]
---@field backends string[]
---@field rooms table<string, {requests: boolean, seats: boolean}> Backends with their own limits.

---@class fairkeel.Rules
---@field policies table<string, fairkeel.Policy>
---@field by_backend table<string, fairkeel.Policy>
---@field problem? string

---@class fairkeel.RulesDeps
---@field regex fairkeel.Regex
---@field md5 fairkeel.Hash

---@param spec table
---@param policy fairkeel.Policy
---@param regex fairkeel.Regex
---@return fairkeel.Schema
local function compile_schema(spec, policy, regex)
    local level, fair_by, tests = policy.levels[spec.level], {}, spec.match and {}
    for i, key in ipairs(spec.fair_by or {}) do
        match.require_valid(key.pattern, regex)
        local is_secret = SECRET[key.source] and not policy.show_keys
        fair_by[i] = { key = keys.compile(key), pattern = key.pattern, is_secret = is_secret }
    end
    for i, entry in ipairs(spec.match or {}) do
        tests[i] = match.compile(entry, regex)
    end
    level.depth = math.max(level.depth, #fair_by)
    local widest = policy.seats_per_endpoint
        or policy.seats and limits.divide(policy.levels, policy.seats)[level.name].widest
    return {
        name = spec.name,
        level = level,
        width = math.min(spec.width, widest or spec.width, level.flow_seats or spec.width),
        streams = spec.streams,
        tests = tests,
        fair_by = fair_by,
    }
end

---A schema that cannot be compiled is left out, so that one pattern stops no other change.
---@param policy fairkeel.Policy As it was shipped; changed in place.
---@param regex fairkeel.Regex
---@return string? problem
local function compile_policy(policy, regex)
    for name, level in pairs(policy.levels) do
        level.name, level.depth = name, 1
    end
    local schemas, problem = {}, nil
    for _, spec in ipairs(policy.schemas) do
        local ok, schema = pcall(compile_schema, spec, policy, regex)
        schemas[#schemas + 1] = ok and schema or nil
        if not ok then
            problem = ("schema %s of policy %s is left out: %s"):format(
                spec.name,
                policy.name,
                schema
            )
        end
    end
    local last = { name = "catch-all", level = "catch-all", width = 1 }
    schemas[#schemas + 1] = compile_schema(last, policy, regex)
    policy.schemas, policy.backends, policy.rooms = schemas, {}, {}
    return problem
end

---@param content? table The snapshot's part.
---@param signature string
---@param regex fairkeel.Regex
---@return fairkeel.Rules
function M.compile(content, signature, regex)
    local rules = { policies = content and content.policies or {}, by_backend = {} }
    for name, policy in pairs(rules.policies) do
        policy.name, policy.signature = name, signature
        rules.problem = compile_policy(policy, regex) or rules.problem
    end
    local backends = content and content.backends or {}
    for name, backend in pairs(backends) do
        rules.by_backend[name] = rules.policies[backend.policy]
        table.insert(rules.by_backend[name].backends, name)
    end
    for name, policy in pairs(rules.by_backend) do
        -- Otherwise one backend could be granted the seats that another's endpoints provide.
        local seats = policy.seats_per_endpoint ~= nil and #policy.backends > 1
        local requests = backends[name].uses ~= nil
        policy.rooms[name] = (seats or requests) and { seats = seats, requests = requests } or nil
    end
    return rules
end

---@param tests fairkeel.Test[]
---@param request fairkeel.Request
---@param index integer
---@return any
local function passes_any(tests, request, index)
    local test = tests[index]
    return test and (test(request) or passes_any(tests, request, index + 1))
end

---@param schemas fairkeel.Schema[] The last matches everything.
---@param request fairkeel.Request
---@param index integer
---@return fairkeel.Schema
local function first_match(schemas, request, index)
    local schema = schemas[index]
    if not schema.tests or passes_any(schema.tests, request, 1) then
        return schema
    end
    return first_match(schemas, request, index + 1)
end

---@param value string
---@return boolean
local function is_plain(value)
    return #value <= LONGEST_SHOWN and value ~= "-" and not value:find('[^!"$-~]')
end

---A key as it is stored and shown: short, printable, and without spaces.
---@param value string
---@param part {key: fairkeel.Key, is_secret: boolean}
---@param md5 fairkeel.Hash
---@return string
local function label(value, part, md5)
    local is_secret = part.is_secret
    if part.key.source == "ip" or not is_secret and is_plain(value) then
        return value
    end
    local shown = is_secret and "" or value:sub(1, LONGEST_SHOWN):gsub("[^!-~]", "?")
    return shown .. "#" .. md5(value):sub(1, HASH_LENGTH)
end

---@param schema fairkeel.Schema
---@param request fairkeel.Request
---@param deps fairkeel.RulesDeps
---@param depth integer
---@return string flow Down to that depth.
local function flow_of(schema, request, deps, depth)
    local part = schema.fair_by[depth]
    local value = part and keys.read(part.key, request.variables, request.path)
    if value and part.pattern then
        value = deps.regex.group(value, part.pattern)
    end
    local text = value and value ~= "" and label(value, part, deps.md5) or "-"
    return depth > 1 and flow_of(schema, request, deps, depth - 1) .. " " .. text or text
end

---@param policy fairkeel.Policy
---@param request fairkeel.Request
---@param deps fairkeel.RulesDeps
---@return fairkeel.Schema schema
---@return string flow Its keys between spaces, with "-" for a missing one.
function M.classify(policy, request, deps)
    local schema = first_match(policy.schemas, request, 1)
    return schema, flow_of(schema, request, deps, schema.level.depth)
end

return M
