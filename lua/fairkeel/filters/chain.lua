-- A route's filters, in the order in which they run. It recurses, as the request path must.
local kinds = require("fairkeel.filters.kinds")

local HOOKS = { "request", "attempt", "disown", "response", "finish" }
local CLOSED = 503

---Each hook takes what `compile` gave, and the exchange.
---@class fairkeel.FilterKind
---@field compile? fun(spec: any, tools: fairkeel.FilterTools): any May raise. By default, the spec.
---@field request? fun(state: any, exchange: fairkeel.Exchange): integer? A status ends the request.
---@field attempt? fun(state: any, exchange: fairkeel.Exchange) Once `exchange.attempts` is new.
---@field disown? fun(state: any, exchange: fairkeel.Exchange) Removes the headers that it vouches
---for, before a refused request goes for an error page. `request` may not have run.
---@field response? fun(state: any, exchange: fairkeel.Exchange): integer? For any answer, also one
---that an earlier filter gave. A status replaces it.
---@field finish? fun(state: any, exchange: fairkeel.Exchange) Once, whether or not `request` ran.

---@class fairkeel.Filter
---@field name string
---@field kind? fairkeel.FilterKind
---@field state? any
---@field fault? string Why it could not be compiled.

---@alias fairkeel.Steps {run: function, state: any}[]

---@class fairkeel.Chain
---@field names string[]
---@field states table<string, any> What each filter compiled to, by name; none if it is closed.
---@field fault? string Why its routes are closed.
---@field private steps table<string, fairkeel.Steps> By hook.
local Chain = {}
Chain.__index = Chain

---@param id string The filter's name, a slash and a digest.
---@param spec any
---@param tools fairkeel.FilterTools
---@return fairkeel.Filter
function Chain.compile_filter(id, spec, tools)
    local name = id:match("^[^/]*")
    local kind = kinds[name]
    if not kind then
        return { name = name, fault = name .. ": unknown filter; upgrade this proxy" }
    elseif not kind.compile then
        return { name = name, kind = kind, state = spec }
    end
    local ok, state = pcall(kind.compile, spec, tools)
    return ok and { name = name, kind = kind, state = state }
        or { name = name, fault = name .. ": " .. tostring(state) }
end

---@param filters fairkeel.Filter[]
---@return fairkeel.Chain
function Chain.new(filters)
    local self = setmetatable({ names = {}, states = {}, steps = {} }, Chain)
    for i, filter in ipairs(filters) do
        self.names[i], self.fault = filter.name, self.fault or filter.fault
    end
    for _, filter in ipairs(self.fault and {} or filters) do
        self.states[filter.name] = filter.state
    end
    for _, hook in ipairs(HOOKS) do
        self.steps[hook] = {}
        for _, filter in ipairs(self.fault and {} or filters) do
            if filter.kind[hook] then
                table.insert(self.steps[hook], { run = filter.kind[hook], state = filter.state })
            end
        end
    end
    return self
end

---@param steps fairkeel.Steps
---@param index integer
---@param exchange fairkeel.Exchange
---@return integer? status
local function run(steps, index, exchange)
    local step = steps[index]
    if not step then
        return nil
    end
    return step.run(step.state, exchange) or run(steps, index + 1, exchange)
end

---@param hook "request"|"attempt"|"disown"|"response"|"finish"
---@param exchange fairkeel.Exchange
---@return integer? status From the first filter that gives one; the rest do not run.
function Chain:run(hook, exchange)
    if self.fault and hook == "request" then
        return CLOSED
    end
    return run(self.steps[hook], 1, exchange)
end

return Chain
