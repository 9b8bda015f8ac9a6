-- Flow policies as a snapshot ships them, with the defaults filled in.
local divide = require("fairkeel.flow.limits").divide
local rules = require("fairkeel.flow.rules")

local M = {}

local function with(defaults, given)
    for name, value in pairs(given or {}) do
        defaults[name] = value
    end
    return defaults
end

-- Lua's patterns stand in for PCRE.
M.regex = {
    check = function(pattern)
        local ok, fault = pcall(string.match, "", pattern)
        return not ok and fault or nil
    end,
    test = function(text, pattern)
        return text:find(pattern) ~= nil
    end,
    group = string.match,
}

M.tools = {
    regex = M.regex,
    md5 = function(text)
        local sum = 0
        for i = 1, #text do
            sum = (sum * 131 + text:byte(i)) % 4294967291
        end
        return ("%08x"):format(sum):rep(4)
    end,
}

function M.pick(...)
    return (select(math.random(select("#", ...)), ...))
end

-- Unlike in a file, catch-all has no shares beside other levels, which keeps the numbers round.
function M.levels(given)
    local levels = with({ ["catch-all"] = { shares = next(given or {}) and 0 or 5 } }, given)
    for name, level in pairs(levels) do
        levels[name] = with({
            name = name,
            depth = 1,
            exempt = false,
            shares = level.exempt and 0 or 30,
            lendable = 100,
            priority = 0,
            queue = 10000,
            waiters = 10000,
            timeout = 15,
        }, level)
    end
    return levels
end

function M.limits(levels, seats, rooms)
    return { seats = seats, levels = divide(levels, seats), rooms = rooms or {} }
end

-- Each level gets a schema of its own name, unless there are `schemas`.
function M.policy(given)
    local policy = with({ dry_run = false, show_keys = false, headers = true }, given)
    policy.levels, policy.schemas = M.levels(given.levels), {}
    for name in pairs(not given.schemas and given.levels or {}) do
        table.insert(policy.schemas, { name = name, level = name, width = 1 })
    end
    for i, schema in ipairs(given.schemas or {}) do
        policy.schemas[i] = with({ name = "s" .. i, level = "catch-all", width = 1 }, schema)
    end
    return policy
end

-- The rules of one policy, "shop". By default only the backend "api" has it.
function M.rules(given, backends, signature)
    local content = { policies = { shop = M.policy(given) }, backends = {} }
    for name, backend in pairs(backends or { api = {} }) do
        content.backends[name] = with({ policy = "shop" }, backend)
    end
    return rules.compile(content, signature or "first", M.regex)
end

-- Up to four levels of any kind, and their names in a fixed order.
function M.random_levels(depth)
    local pick, given, names = M.pick, {}, { "catch-all", "b", "c", "d" }
    for i = math.random(#names) + 1, #names do
        names[i] = nil
    end
    for i, name in ipairs(names) do
        local exempt = i > 1 and math.random(5) == 1
        given[name] = {
            exempt = exempt,
            depth = depth or math.random(3),
            shares = i == 1 and pick(5, 30) or pick(0, 10, 30, 30, 100),
            lendable = pick(0, 33, 50, 100, 100),
            borrowing = not exempt and pick(nil, nil, 0, 50, 200) or nil,
            priority = pick(0, 0, 1, 2),
            flow_seats = not exempt and pick(nil, nil, 1, 3, 4) or nil,
            queue = pick(0, 2, 5, 50, 50),
            waiters = pick(3, 8, 20),
        }
    end
    return M.levels(given), names
end

return M
