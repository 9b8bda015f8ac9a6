-- The served snapshot in a shared dict, where one worker writes and all read.
--
-- Overwriting a value can lose both the old and the new one, so nothing is overwritten: parts
-- are stored under their checksums, a new manifest lists them, and then one number is raised.
local json = require("cjson").new()

---@alias fairkeel.Answers table<string, string> For each DNS name, its addresses between spaces.

---@class fairkeel.Manifest
---@field head fairkeel.Head
---@field sums table<string, string> For each part.
---@field answers fairkeel.Answers

---The step from one manifest to the next. Its sums are only those that changed, or false if gone.
---@class fairkeel.Step: fairkeel.Manifest
---@field sums table<string, string|false>

---@class fairkeel.Shelf
---@field private dict fairkeel.Dict
---@field private stored? table<string, true> The keys in use, once this worker has written.
---@field private written? {stamp: integer, sums: table<string, string>} By this worker.
local Shelf = {}
Shelf.__index = Shelf

---@param dict fairkeel.Dict
---@return fairkeel.Shelf
function Shelf.new(dict)
    dict:safe_add("stamp", 0)
    return setmetatable({ dict = dict }, Shelf)
end

---@return integer stamp Changes with every write; 0 while the shelf is empty.
function Shelf:stamp()
    return self.dict:get("stamp")
end

---Nil, like a missing part, means that a newer write came between: start again.
---@param stamp integer
---@return fairkeel.Manifest?
function Shelf:manifest(stamp)
    local text = self.dict:get("manifest:" .. stamp)
    return text and json.decode(text)
end

---@param old table<string, string>
---@param new fairkeel.Manifest
---@return fairkeel.Step
function Shelf.step_between(old, new)
    local sums = {}
    for part, sum in pairs(new.sums) do
        if sum ~= old[part] then
            sums[part] = sum
        end
    end
    for part in pairs(old) do
        if not new.sums[part] then
            sums[part] = false
        end
    end
    return { head = new.head, answers = new.answers, sums = sums }
end

---A short cut past a large manifest, for a reader that has the one before it. There may be none.
---@param stamp integer
---@return fairkeel.Step?
function Shelf:step_to(stamp)
    local text = self.dict:get("step:" .. stamp)
    return text and json.decode(text)
end

---@param sum string
---@return string?
function Shelf:part(sum)
    return self.dict:get(sum)
end

---@private
---@param keys table<string, true>
---@param kept table<string, true>
function Shelf:discard(keys, kept)
    for key in pairs(keys) do
        if not kept[key] then
            self.dict:delete(key)
        end
    end
end

---@private
---@return table<string, true>
function Shelf:keys_in_use()
    if not self.stored then
        -- This includes whatever an earlier writer left when it died.
        self.stored = {}
        for _, key in ipairs(self.dict:get_keys(0)) do
            self.stored[key] = true
        end
    end
    return self.stored
end

---@param head fairkeel.Head
---@param parts table<string, fairkeel.PartFacts>
---@param answers fairkeel.Answers
---@return boolean stored If not, the dict is too small, and holds what it held before.
function Shelf:write(head, parts, answers)
    local before, after, sums, fits = self:keys_in_use(), { stamp = true }, {}, true
    for name, part in pairs(parts) do
        fits = before[part.sum] or self.dict:safe_set(part.sum, part.text) == true
        if not fits then
            break
        end
        sums[name], after[part.sum] = part.sum, true
    end
    local stamp = self:stamp() + 1
    local key, step_key = "manifest:" .. stamp, "step:" .. stamp
    after[key], after[step_key] = true, true
    local manifest = { head = head, sums = sums, answers = answers }
    local text = json.encode(manifest)
    if not (fits and self.dict:safe_set(key, text)) then
        self:discard(after, before)
        return false
    end
    self.dict:delete(step_key) -- a writer that died here may have left one
    if self.written and self.written.stamp == stamp - 1 then
        local step = json.encode(Shelf.step_between(self.written.sums, manifest))
        if #step < #text / 2 then
            self.dict:safe_set(step_key, step)
        end
    end
    self.written = { stamp = stamp, sums = sums }
    self.dict:incr("stamp", 1)
    self:discard(before, after)
    self.stored = after
    return true
end

return Shelf
