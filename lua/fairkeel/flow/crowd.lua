-- Counts a level's waiters by flow, and finds the one to drop when the level is full. It follows
-- the longest branch at every depth, so that a tenant cannot hide behind many short flows.

---@class fairkeel.Branch
---@field parent? fairkeel.Branch
---@field name string
---@field count integer
---@field slot integer Its place among the siblings with the same count.
---@field children table<string, fairkeel.Branch>|false Never nil, for the same reason as in a tree.
---@field by_count table<integer, fairkeel.Branch[]>|false
---@field longest integer The highest count among its children.
---@field newest? fairkeel.Ticket

---@class fairkeel.Crowd
---@field private root fairkeel.Branch
local Crowd = {}
Crowd.__index = Crowd

---@param parent? fairkeel.Branch
---@param name string
---@return fairkeel.Branch
local function new_branch(parent, name)
    return {
        parent = parent,
        name = name,
        count = 0,
        slot = 0,
        longest = 0,
        children = false,
        by_count = false,
    }
end

---@return fairkeel.Crowd
function Crowd.new()
    return setmetatable({ root = new_branch(nil, "") }, Crowd)
end

---@param branch fairkeel.Branch
---@param step 1|-1
local function recount(branch, step)
    local parent = branch.parent
    while parent do
        local by_count = parent.by_count --[[@as table<integer, fairkeel.Branch[]>]]
        local before, count = branch.count, branch.count + step
        if before > 0 then
            local equals = by_count[before]
            local last = equals[#equals]
            equals[branch.slot], last.slot = last, branch.slot
            equals[#equals] = nil
        end
        if count > 0 then
            local equals = by_count[count] or {}
            by_count[count], equals[#equals + 1] = equals, branch
            branch.slot = #equals
        else
            parent.children[branch.name] = nil
        end
        if count > parent.longest or before == parent.longest and not by_count[before][1] then
            parent.longest = count
        end
        branch.count, branch, parent = count, parent, parent.parent
    end
    branch.count = branch.count + step
    if branch.count == 0 then
        branch.children, branch.by_count = false, false
    end
end

---@param ticket fairkeel.Ticket
function Crowd:add(ticket)
    local branch = self.root
    for _, name in ipairs(ticket.path) do
        if not branch.children then
            branch.children, branch.by_count = {}, {}
        end
        local child = branch.children[name] or new_branch(branch, name)
        branch.children[name], branch = child, child
    end
    if branch.newest then
        branch.newest.newer = ticket
    end
    ticket.branch, ticket.older, branch.newest = branch, branch.newest, ticket
    recount(branch, 1)
end

---@param ticket fairkeel.Ticket
function Crowd.remove(ticket)
    local branch, older, newer = assert(ticket.branch), ticket.older, ticket.newer
    if older then
        older.newer = newer
    end
    if newer then
        newer.older = older
    else
        branch.newest = older
    end
    ticket.branch, ticket.older, ticket.newer = nil, nil, nil
    recount(branch, -1)
end

---@return integer
function Crowd:size()
    return self.root.count
end

---The newest waiter of the longest flow. On a tie, the newcomer's flow is spared.
---@param newcomer fairkeel.Ticket
---@return fairkeel.Ticket
function Crowd:victim(newcomer)
    local branch = self.root
    for _, name in ipairs(newcomer.path) do
        local equals = branch.by_count[branch.longest]
        branch = equals[#equals]
        if branch.name == name and #equals > 1 then
            branch = equals[#equals - 1]
        end
    end
    return branch.newest
end

return Crowd
