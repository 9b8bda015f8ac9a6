-- One worker's compiled filters. Routes with the same filters share one chain, which also outlives
-- a change to other routes: that is how a waiting request knows that it need not be checked again.
local Chain = require("fairkeel.filters.chain")

---@class fairkeel.Chains
---@field private tools fairkeel.FilterTools
---@field private filters table<string, fairkeel.Filter> By id, which follows from the content.
---@field private linked table<string, fairkeel.Chain>
local Chains = {}
Chains.__index = Chains

---@param tools fairkeel.FilterTools
---@return fairkeel.Chains
function Chains.new(tools)
    local linked = setmetatable({}, { __mode = "v" })
    return setmetatable({ tools = tools, filters = {}, linked = linked }, Chains)
end

---@param id string
---@param content? {spec: any} Nil once no route has it.
function Chains:put(id, content)
    self.filters[id] = content and Chain.compile_filter(id, content.spec, self.tools)
end

---@param route fairkeel.Route Not yet linked.
---@param name string
---@return any state Of its filter of that name, if it has one that compiled.
function Chains:state_of(route, name)
    for _, id in ipairs(route.filters or {}) do
        if self.filters[id].name == name then
            return self.filters[id].state
        end
    end
    return nil
end

---@param route fairkeel.Route
function Chains:link(route)
    if not route.filters then
        return
    end
    local key = table.concat(route.filters, " ")
    route.chain = self.linked[key]
    if not route.chain then
        local filters = {}
        for i, id in ipairs(route.filters) do
            filters[i] = self.filters[id]
        end
        route.chain = Chain.new(filters)
        self.linked[key] = route.chain
    end
    route.filters = nil
end

return Chains
