-- What is wrong with this proxy now: one message for each subject, shared by the workers, and
-- logged when it changes, not each time that it is seen.

local PREFIX = "problem:"
local LONGEST_MESSAGE = 2000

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
