-- The leader's hold on what is served: it checks what is offered, and puts it on the shelf
-- together with the addresses of its DNS names. What it refuses changes nothing.
local Names = require("fairkeel.sync.names")
local json = require("cjson").new()
local snapshot = require("fairkeel.sync.snapshot")

local SAVED_FORMAT = 1

---@class fairkeel.Keeper
---@field served? fairkeel.Candidate
---@field names fairkeel.Names
---@field unsaved boolean
---@field private shelf fairkeel.Shelf
---@field private md5 fairkeel.Hash
local Keeper = {}
Keeper.__index = Keeper

---Carries on from what the shelf holds.
---@param deps {shelf: fairkeel.Shelf, md5: fairkeel.Hash, clock: fairkeel.Clock}
---@return fairkeel.Keeper
function Keeper.new(deps)
    local shelf = deps.shelf
    local manifest = shelf:manifest(shelf:stamp())
    local names = Names.new(deps.clock, manifest and manifest.answers or {})
    local self = setmetatable({ shelf = shelf, md5 = deps.md5, names = names }, Keeper)
    if manifest then
        local parts = {}
        for name, sum in pairs(manifest.sums) do
            parts[name] = shelf:part(sum)
        end
        self.served = self:check({ head = manifest.head, parts = parts })
    end
    -- The last leader may have died before it saved.
    self.unsaved = self.served ~= nil
    return self
end

---Also asks for the snapshot's DNS names, so that they can be resolved before it is served.
---@param offered fairkeel.Snapshot
---@return fairkeel.Candidate? candidate
---@return string? err
function Keeper:check(offered)
    local candidate, err = snapshot.check(offered, self.served, self.md5)
    if candidate then
        self.names:want(candidate.parts)
    end
    return candidate, err
end

---@param candidate fairkeel.Candidate
---@return boolean? ok
---@return string? err
function Keeper:serve(candidate)
    local answers = self.names:answers(candidate.parts)
    if not self.shelf:write(candidate.head, candidate.parts, answers) then
        return nil, "it does not fit in the fairkeel_config dict; raise --dict-size"
    end
    self.served, self.unsaved = candidate, true
    return true
end

---@return fairkeel.Snapshot?
function Keeper:snapshot()
    if not self.served then
        return nil
    end
    local parts = {}
    for name, facts in pairs(self.served.parts) do
        parts[name] = facts.text
    end
    return { head = self.served.head, parts = parts }
end

---@return string text What `restore` takes.
function Keeper:dump()
    local served = assert(self:snapshot())
    return json.encode({
        format = SAVED_FORMAT,
        head = json.encode(served.head),
        parts = served.parts,
        answers = self.names:answers(self.served.parts),
    })
end

---@param text string
---@return boolean? ok
---@return string? err
function Keeper:restore(text)
    local ok, saved = pcall(json.decode, text)
    if not ok or type(saved) ~= "table" or saved.format ~= SAVED_FORMAT then
        return nil, "it is damaged, or from a newer version"
    end
    local head, head_err = snapshot.parse_head(saved.head)
    if not head or type(saved.parts) ~= "table" or type(saved.answers) ~= "table" then
        return nil, head_err or "it is incomplete"
    end
    self.names:assume(saved.answers)
    local candidate, err = self:check({ head = head, parts = saved.parts })
    if not candidate then
        return nil, err
    end
    return self:serve(candidate)
end

return Keeper
