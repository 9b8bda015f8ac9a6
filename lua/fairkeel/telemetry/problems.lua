-- What is wrong with this proxy now: one message for each subject, shared by the workers, and
-- logged when it changes, not each time that it is seen.

local PREFIX = "problem:"
local LONGEST_MESSAGE = 2000
local FAULT_SHOWN_FOR_S, FULL_SHOWN_FOR_S = 60, 10
-- One outage can fail every route. The dict is small, and each problem goes into every report.
local MOST_SHOWN = 32
local MORE = "more"

---@class fairkeel.Problems
---@field private dict fairkeel.Dict
---@field private log fun(message: string)
local Problems = {}
Problems.__index = Problems

---@param dict fairkeel.Dict
---@param log fun(message: string)
---@return fairkeel.Problems
function Problems.new(dict, log)
    return setmetatable({ dict = dict, log = log }, Problems)
end

---@param subject string
---@param message? string Nil once all is well.
---@param ttl_s? number For a problem whose end nobody sees.
function Problems:set(subject, message, ttl_s)
    local key = PREFIX .. subject
    local before = self.dict:get(key)
    if message then
        message = message:sub(1, LONGEST_MESSAGE):gsub("[^ -~]", "?")
        self.dict:safe_set(key, message, ttl_s)
    elseif before then
        self.dict:delete(key)
    end
    if message ~= before then
        self.log(subject .. ": " .. (message or "recovered"))
    end
end

---For what has just failed a request.
---@param subject string
---@param message string
function Problems:note_fault(subject, message)
    if not self.dict:get(PREFIX .. subject) then
        if self.dict:get(PREFIX .. MORE) then
            return
        end
        local shown = 0
        for _ in pairs(self:all()) do
            shown = shown + 1
        end
        if shown >= MOST_SHOWN then
            subject, message = MORE, "further requests fail, for reasons that are not listed"
        end
    end
    self:set(subject, message, FAULT_SHOWN_FOR_S)
end

---@param name string Of a dict that has just had no room, without its prefix.
---@param effect string
function Problems:note_full(name, effect)
    local message = ("the fairkeel_%s dict is full, so %s; raise --dict-size"):format(name, effect)
    self:set(name, message, FULL_SHOWN_FOR_S)
end

---@return table<string, string>
function Problems:all()
    local all = {}
    for _, key in ipairs(self.dict:get_keys(0)) do
        if key:sub(1, #PREFIX) == PREFIX then
            all[key:sub(#PREFIX + 1)] = self.dict:get(key)
        end
    end
    return all
end

return Problems
