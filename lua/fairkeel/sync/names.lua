-- The addresses of the DNS names in use, and when to ask for each again.

local SHORTEST_TTL_S = 1
local LONGEST_TTL_S = 3600
local RETRY_S = 2

---@class fairkeel.Name
---@field addresses? string Nil until a server has answered.
---@field due_at number
---@field asked boolean A look-up has ended, well or not.
---@field problem? string

---@class fairkeel.Names
---@field private clock fairkeel.Clock
---@field private known table<string, fairkeel.Name>
local Names = {}
Names.__index = Names

---@param clock fairkeel.Clock
---@param answers fairkeel.Answers
---@return fairkeel.Names
function Names.new(clock, answers)
    local self = setmetatable({ clock = clock, known = {} }, Names)
    self:assume(answers)
    return self
end

---Takes over earlier answers, to be used until they are checked.
---@param answers fairkeel.Answers
function Names:assume(answers)
    for name, addresses in pairs(answers) do
        self.known[name] = { addresses = tostring(addresses), due_at = 0, asked = true }
    end
end

---@param parts table<string, fairkeel.PartFacts>
function Names:want(parts)
    for _, part in pairs(parts) do
        for _, name in ipairs(part.names) do
            self.known[name] = self.known[name] or { due_at = 0, asked = false }
        end
    end
end

---Forgets every name that `parts` do not use.
---@param parts table<string, fairkeel.PartFacts>
function Names:keep_only(parts)
    local kept = {}
    for _, part in pairs(parts) do
        for _, name in ipairs(part.names) do
            kept[name] = self.known[name]
        end
    end
    self.known = kept
end

---@param parts table<string, fairkeel.PartFacts>
---@return fairkeel.Answers
function Names:answers(parts)
    local answers = {}
    for _, part in pairs(parts) do
        for _, name in ipairs(part.names) do
            answers[name] = self.known[name].addresses
        end
    end
    return answers
end

---@return boolean
function Names:all_asked()
    for _, state in pairs(self.known) do
        if not state.asked then
            return false
        end
    end
    return true
end

---Hands out names to look up; each is handed out again only after `record`.
---@param most integer
---@return string[]
function Names:take_due(most)
    local now, due = self.clock(), {}
    for name, state in pairs(self.known) do
        if #due < most and now >= state.due_at then
            state.due_at = math.huge
            due[#due + 1] = name
        end
    end
    return due
end

---@param found? fairkeel.Found
---@return number seconds Until the name is due again.
function Names.lifetime_s(found)
    if not (found and found.addresses[1]) then
        return RETRY_S
    end
    return math.max(SHORTEST_TTL_S, math.min(found.ttl_s, LONGEST_TTL_S))
end

---@param name string
---@param found? fairkeel.Found Nil if no server answered: the last addresses then stay.
---@param err? string
---@return boolean changed
function Names:record(name, found, err)
    local state = self.known[name]
    if not state then
        return false
    end
    local before = state.addresses
    state.asked, state.problem = true, err
    if found then
        table.sort(found.addresses)
        state.addresses = table.concat(found.addresses, " ")
        if not found.addresses[1] then
            state.problem = "no such name"
        end
    end
    state.due_at = self.clock() + Names.lifetime_s(found)
    return state.addresses ~= before
end

---@return string? summary Of the names that do not resolve.
function Names:problem()
    local failing = {}
    for name, state in pairs(self.known) do
        if state.problem then
            failing[#failing + 1] = name .. ": " .. state.problem
        end
    end
    table.sort(failing)
    local shown = math.min(#failing, 10)
    local more = #failing > shown and ("; and %d more"):format(#failing - shown) or ""
    return failing[1] and table.concat(failing, "; ", 1, shown) .. more
end

return Names
