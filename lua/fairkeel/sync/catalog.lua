-- One worker's compiled copy of the shelf. It is brought up to date without yielding, so no
-- request sees new routes with old endpoints, and only what changed is compiled again.
local Askers = require("fairkeel.sync.askers")
local Backend = require("fairkeel.balancer.backend")
local Chains = require("fairkeel.sync.chains")
local Router = require("fairkeel.routing.router")
local Shelf = require("fairkeel.sync.shelf")
local json = require("cjson").new()
local rules = require("fairkeel.flow.rules")
local snapshot = require("fairkeel.sync.snapshot")

---@class fairkeel.Catalog
---@field head? fairkeel.Head Nil until there is something to serve.
---@field router? fairkeel.Router
---@field routes table<string, fairkeel.Route[]> For each part that has any.
---@field askers fairkeel.Askers
---@field backends table<string, fairkeel.Backend>
---@field rules fairkeel.Rules
---@field compiled integer Parts compiled so far.
---@field tls? fairkeel.TlsSpec
---@field shelf fairkeel.Shelf
---@field sums table<string, string> For each part.
---@field private deps fairkeel.BackendDeps
---@field private regex fairkeel.Regex
---@field private chains fairkeel.Chains
---@field private stamp integer
---@field private routers table<string, fairkeel.Router> For each part of the routes.
---@field private wishes table<string, fairkeel.Wishes> Likewise.
---@field private answers fairkeel.Answers
local Catalog = {}
Catalog.__index = Catalog

---@param shelf fairkeel.Shelf
---@param deps fairkeel.BackendDeps
---@param tools fairkeel.FilterTools
---@return fairkeel.Catalog
function Catalog.new(shelf, deps, tools)
    local regex = tools.regex
    return setmetatable({
        shelf = shelf,
        deps = deps,
        regex = regex,
        rules = rules.compile(nil, "", regex),
        chains = Chains.new(tools),
        stamp = 0,
        compiled = 0,
        backends = {},
        routes = {},
        routers = {},
        wishes = {},
        askers = Askers.joined({}),
        sums = {},
        answers = {},
    }, Catalog)
end

---@private
---@param backend fairkeel.Backend
---@param answers fairkeel.Answers
---@return boolean
function Catalog:has_moved(backend, answers)
    for _, entry in ipairs(backend.spec.endpoints) do
        if entry.dns and answers[entry.host] ~= self.answers[entry.host] then
            return true
        end
    end
    return false
end

---@private
---@param step fairkeel.Step
---@param texts table<string, string> The parts that changed.
function Catalog:switch_backends(step, texts)
    local backends, has_names = {}, next(step.answers) or next(self.answers)
    for name, backend in pairs(self.backends) do
        backends[name] = backend
        if has_names and self:has_moved(backend, step.answers) then
            if step.sums["backend/" .. name] == nil then
                backend:configure(backend.spec, step.answers)
                self.compiled = self.compiled + 1
            end
        end
    end
    local gone = {}
    for part, sum in pairs(step.sums) do
        local name = snapshot.backend_name(part)
        if name and sum then
            backends[name] = backends[name] or Backend.new(name, self.deps)
            backends[name]:configure(json.decode(texts[part]), step.answers)
            self.compiled = self.compiled + 1
        elseif name then
            gone[#gone + 1], backends[name] = backends[name], nil
        end
    end
    for _, backend in ipairs(gone) do
        backend:forget_all_but({})
    end
    self.backends, self.answers = backends, step.answers
end

---@private
---@param text string
---@return fairkeel.Router
---@return fairkeel.Wishes
---@return fairkeel.Route[]
function Catalog:compile_routes(text)
    local routes, wishes = json.decode(text).routes, {}
    for _, route in ipairs(routes) do
        local asker = self.chains:state_of(route, "clientCertificate")
        if asker then
            Askers.note(wishes, route.host, asker)
        end
        self.chains:link(route)
    end
    return Router.new(routes, self.regex), wishes, routes
end

---@private
---@param step fairkeel.Step
---@param texts table<string, string> The parts that changed.
function Catalog:switch(step, texts)
    self:switch_backends(step, texts)
    for part, sum in pairs(step.sums) do
        local id = snapshot.filter_id(part)
        if id then
            self.chains:put(id, sum and json.decode(texts[part]) or nil)
        end
    end
    local has_new_routes = false
    for part, sum in pairs(step.sums) do
        self.sums[part] = sum or nil
        if snapshot.is_routes(part) then
            self.routers[part], self.wishes[part], self.routes[part] = nil, nil, nil
            if sum then
                self.routers[part], self.wishes[part], self.routes[part] =
                    self:compile_routes(texts[part])
            end
            has_new_routes = true
        end
    end
    if has_new_routes then
        self.router, self.askers = Router.joined(self.routers), Askers.joined(self.wishes)
        self.compiled = self.compiled + 1
    end
    if step.sums.admission ~= nil then
        local content = texts.admission and json.decode(texts.admission)
        self.rules = rules.compile(content, self.sums.admission or "", self.regex)
        self.compiled = self.compiled + 1
    end
    if step.sums.tls ~= nil then
        self.tls = texts.tls and json.decode(texts.tls)
    end
    self.head = step.head
end

---@private
---@param stamp integer
---@return fairkeel.Step? step Nil if the manifest has been replaced meanwhile.
function Catalog:step_to(stamp)
    local step = stamp == self.stamp + 1 and self.shelf:step_to(stamp)
    local manifest = not step and self.shelf:manifest(stamp)
    return step or manifest and Shelf.step_between(self.sums, manifest) or nil
end

---@private
---@param step fairkeel.Step
---@return table<string, string>? texts Nil if the manifest has been replaced meanwhile.
function Catalog:changed_parts(step)
    local texts = {}
    for part, sum in pairs(step.sums) do
        if sum and not snapshot.is_certificate(part) then
            texts[part] = self.shelf:part(sum)
            if not texts[part] then
                return nil
            end
        end
    end
    return texts
end

---@return boolean changed
function Catalog:follow()
    -- A read is torn only by a write that has finished, so the next is all but sure to work.
    for _ = 1, 3 do
        local stamp = self.shelf:stamp()
        if stamp == self.stamp then
            break
        end
        local step = self:step_to(stamp)
        local texts = step and self:changed_parts(step)
        if step and texts then
            self:switch(step, texts)
            self.stamp = stamp
            return true
        end
    end
    return false
end

return Catalog
