-- One worker's compiled copy of the shelf. It is brought up to date without yielding, so no
-- request sees new routes with old endpoints, and only what changed is compiled again.
local Backend = require("fairkeel.balancer.backend")
local Router = require("fairkeel.routing.router")
local json = require("cjson").new()
local rules = require("fairkeel.flow.rules")
local snapshot = require("fairkeel.sync.snapshot")

---@class fairkeel.Catalog
---@field head? fairkeel.Head Nil until there is something to serve.
---@field router? fairkeel.Router
---@field backends table<string, fairkeel.Backend>
---@field rules fairkeel.Rules
---@field compiled integer Parts compiled so far.
---@field tls? fairkeel.TlsSpec
---@field shelf fairkeel.Shelf
---@field sums table<string, string> For each part.
---@field private deps fairkeel.BackendDeps
---@field private regex fairkeel.Regex
---@field private stamp integer
---@field private answers fairkeel.Answers
local Catalog = {}
Catalog.__index = Catalog

---@param shelf fairkeel.Shelf
---@param deps fairkeel.BackendDeps
---@param regex fairkeel.Regex
---@return fairkeel.Catalog
function Catalog.new(shelf, deps, regex)
    return setmetatable({
        shelf = shelf,
        deps = deps,
        regex = regex,
        rules = rules.compile(nil, "", regex),
        stamp = 0,
        compiled = 0,
        backends = {},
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
---@param manifest fairkeel.Manifest
---@param texts table<string, string> The parts that changed.
function Catalog:switch(manifest, texts)
    local backends = {}
    for part in pairs(manifest.sums) do
        local name = snapshot.backend_name(part)
        if name then
            local backend = self.backends[name] or Backend.new(name, self.deps)
            if texts[part] or self:has_moved(backend, manifest.answers) then
                local spec = texts[part] and json.decode(texts[part]) or backend.spec
                backend:configure(spec, manifest.answers)
                self.compiled = self.compiled + 1
            end
            backends[name] = backend
        end
    end
    for name, backend in pairs(self.backends) do
        if not backends[name] then
            backend:forget_all_but({})
        end
    end
    if texts.routes then
        self.router = Router.new(json.decode(texts.routes).routes)
        self.compiled = self.compiled + 1
    end
    if manifest.sums.admission ~= self.sums.admission then
        local content = texts.admission and json.decode(texts.admission)
        self.rules = rules.compile(content, manifest.sums.admission or "", self.regex)
        self.compiled = self.compiled + 1
    end
    if manifest.sums.tls ~= self.sums.tls then
        self.tls = texts.tls and json.decode(texts.tls)
    end
    self.backends, self.head = backends, manifest.head
    self.sums, self.answers = manifest.sums, manifest.answers
end

---@private
---@param manifest fairkeel.Manifest
---@return table<string, string>? texts Nil if the manifest has been replaced meanwhile.
function Catalog:changed_parts(manifest)
    local texts = {}
    for part, sum in pairs(manifest.sums) do
        if sum ~= self.sums[part] and not snapshot.is_certificate(part) then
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
        local manifest = self.shelf:manifest(stamp)
        local texts = manifest and self:changed_parts(manifest)
        if manifest and texts then
            self:switch(manifest, texts)
            self.stamp = stamp
            return true
        end
    end
    return false
end

return Catalog
