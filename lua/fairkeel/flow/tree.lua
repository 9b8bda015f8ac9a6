-- The fair tree: it orders waiters so that siblings get equal seat time, at every depth.
--
-- A node's service is `base + held * now`, so running requests are charged as they run. Nodes
-- that hold equally many seats keep their order as time passes, so each such group is one heap.
-- The next to be served is the one whose service will be least one typical request from now;
-- without that look ahead, seats that come free together would all go to one flow.
local heap = require("fairkeel.flow.heap")

---A node is ready while it has a waiter that may run, and is then in one of its parent's heaps.
---It has 16 fields; one more would double its size.
---@class fairkeel.Node: fairkeel.Ranked
---@field parent? fairkeel.Node
---@field name string
---@field held integer
---@field is_fresh boolean It has not been served since it became ready.
---@field era number The parent's `era_at`, from which its service was counted.
---@field children table<string, fairkeel.Node>|false
---@field size integer Of `children`.
---@field groups table<integer, fairkeel.Node[]>|false The ready children, by the seats they hold.
---@field ready integer How many those are.
---@field pace number The service at which a child joins them.
---@field era_at number When a child last waited after none did, which forgives all debts.
---@field head? fairkeel.Ticket
---@field tail? fairkeel.Ticket

---@class fairkeel.Tree
---@field waiting integer
---@field private root fairkeel.Node
---@field private flow_seats? integer
---@field private whole? fairkeel.Tree
---@field private turns integer
local Tree = {}
Tree.__index = Tree

---`children` and `groups` are never nil. When a loop over a path reaches a node that it has just
---made, LuaJIT assumes that the node has the fields of the one before, and may overwrite others.
---@param parent? fairkeel.Node
---@param name string
---@return fairkeel.Node
local function new_node(parent, name)
    return {
        parent = parent,
        name = name,
        held = 0,
        base = 0,
        order = 0,
        index = 0,
        is_fresh = false,
        era = -1,
        children = false,
        groups = false,
        size = 0,
        ready = 0,
        pace = 0,
        era_at = 0,
    }
end

---Every path must have the same length, of at least 1.
---@param flow_seats? integer The most that one flow may hold.
---@param whole? fairkeel.Tree Knows all that a flow holds, if this one does not; see `review`.
---@return fairkeel.Tree
function Tree.new(flow_seats, whole)
    return setmetatable({
        root = new_node(nil, ""),
        flow_seats = flow_seats,
        whole = whole,
        waiting = 0,
        turns = 0,
    }, Tree)
end

---@private
---@param path string[]
---@return fairkeel.Node
function Tree:leaf(path)
    local node = self.root
    for _, name in ipairs(path) do
        if not node.children then
            node.children, node.groups = {}, {}
        end
        local child = node.children[name]
        if not child then
            child = new_node(node, name)
            node.children[name], node.size = child, node.size + 1
        end
        node = child
    end
    return node
end

---@private
---@param path string[]
---@param depth integer
---@return fairkeel.Node?
function Tree:find(path, depth)
    local node = self.root ---@type fairkeel.Node?
    for i = 1, depth do
        node = node and node.children and node.children[path[i]] or nil
    end
    return node
end

---@param path string[]
---@param depth integer
---@return integer seats Held by the flows that share so much of the path.
function Tree:held_by(path, depth)
    local node = self:find(path, depth)
    return node and node.held or 0
end

---@param parent fairkeel.Node One with a ready child.
---@param time number
---@return fairkeel.Node child The ready one whose service is least at that time.
local function least_served(parent, time)
    local best, least = parent, math.huge
    for held, group in pairs(parent.groups) do
        local child = group[1]
        local service = child.base + held * time
        if service < least or service == least and child.order < best.order then
            best, least = child, service
        end
    end
    return best
end

---Sets the pace for a child that is about to join the ready ones.
---@param parent fairkeel.Node
---@param now number
local function update_pace(parent, now)
    if parent.ready == 0 then
        parent.era_at, parent.pace = now, 0
    else
        -- While long requests run nobody is served, and that time must not become a credit.
        local least = least_served(parent, now)
        parent.pace = math.max(parent.pace, least.base + least.held * now)
    end
end

---@param parent fairkeel.Node
---@param node fairkeel.Node
local function unlink(parent, node)
    local group = parent.groups[node.held]
    heap.remove(group, node)
    parent.groups[node.held] = group[1] and group or nil
    parent.ready = parent.ready - 1
end

---@param parent fairkeel.Node
---@param node fairkeel.Node
local function link(parent, node)
    local group = parent.groups[node.held] or {}
    heap.push(group, node)
    parent.groups[node.held], parent.ready = group, parent.ready + 1
end

---@param parent fairkeel.Node
---@param node fairkeel.Node
local function free(parent, node)
    parent.children[node.name], parent.size = nil, parent.size - 1
    if parent.size == 0 then
        -- Lua's tables never shrink.
        parent.children, parent.groups = false, false
    end
end

---Brings a leaf and its ancestors up to date, after a change of its queue or of its seats.
---@private
---@param node fairkeel.Node
---@param gained integer Seats; below 0 if given back.
---@param now number
function Tree:settle(node, gained, now)
    local head, whole = node.head, self.whole
    local is_ready = head ~= nil
    if head and self.flow_seats then
        local held = whole and whole:held_by(head.path, #head.path) or node.held + gained
        is_ready = held + head.width <= self.flow_seats
    end
    local parent = node.parent
    while parent do
        local was_ready = node.index > 0
        local joins = is_ready and not was_ready
        if joins then
            update_pace(parent, now)
        end
        if node.era ~= parent.era_at then
            node.era, node.base = parent.era_at, -node.held * parent.era_at
        end
        if gained ~= 0 or is_ready ~= was_ready then
            if was_ready then
                unlink(parent, node)
            end
            node.held, node.base = node.held + gained, node.base - gained * now
            if joins then
                node.base = math.max(node.base, parent.pace - node.held * now)
            end
            if joins or gained > 0 then
                self.turns = self.turns + 1
                node.order, node.is_fresh = self.turns, joins
            end
            if is_ready then
                link(parent, node)
            end
        end
        if node.held == 0 and node.size == 0 and not node.head then
            free(parent, node)
        end
        is_ready, node, parent = parent.ready > 0, parent, parent.parent
    end
end

---Due when a flow's seats have changed in the whole tree.
---@param path string[]
---@param now number
function Tree:review(path, now)
    local leaf = self:find(path, #path)
    if leaf then
        self:settle(leaf, 0, now)
    end
end

---@param ticket fairkeel.Ticket
---@param now number
function Tree:enqueue(ticket, now)
    local leaf = self:leaf(ticket.path)
    if leaf.tail then
        leaf.tail.after = ticket
    else
        leaf.head = ticket
    end
    ticket.queue, ticket.before, leaf.tail = leaf, leaf.tail, ticket
    self.waiting = self.waiting + 1
    self:settle(leaf, 0, now)
end

---@private
---@param ticket fairkeel.Ticket
---@return fairkeel.Node leaf
function Tree:detach(ticket)
    local leaf, before, after = assert(ticket.queue), ticket.before, ticket.after
    if before then
        before.after = after
    else
        leaf.head = after
    end
    if after then
        after.before = before
    else
        leaf.tail = before
    end
    ticket.queue, ticket.before, ticket.after = nil, nil, nil
    self.waiting = self.waiting - 1
    return leaf
end

---@param ticket fairkeel.Ticket
---@param now number
function Tree:remove(ticket, now)
    self:settle(self:detach(ticket), 0, now)
end

---@param horizon number Now, plus the time that a request typically takes.
---@return fairkeel.Ticket? next The waiter whose turn it is.
function Tree:first(horizon)
    local node = self.root
    while node.ready > 0 do
        node = least_served(node, horizon)
    end
    return node.head
end

---Takes `first` out of its queue, and starts to charge its flow.
---@param ticket fairkeel.Ticket
---@param now number
---@param typical_s number
---@return fairkeel.Node leaf For `discharge`.
function Tree:serve(ticket, now, typical_s)
    local leaf = self:detach(ticket)
    local node, parent = leaf, leaf.parent
    while parent do
        if node.is_fresh then
            -- Were the pace to stand still, a stream of new keys would always be ahead.
            parent.pace = parent.pace + typical_s * ticket.width / parent.ready
        end
        node, parent = parent, parent.parent
    end
    self:settle(leaf, ticket.width, now)
    return leaf
end

---Starts to charge for a request that did not wait in this tree.
---@param ticket fairkeel.Ticket
---@param now number
---@return fairkeel.Node leaf For `discharge`.
function Tree:charge(ticket, now)
    local leaf = self:leaf(ticket.path)
    self:settle(leaf, ticket.width, now)
    return leaf
end

---@param leaf fairkeel.Node
---@param width integer
---@param now number
function Tree:discharge(leaf, width, now)
    self:settle(leaf, -width, now)
end

return Tree
