-- Hands a report to Redis, and fetches a newer grant.
local FLEET_KEY = require("fairkeel.fleet.exchange").KEY

local GRANTS_KEY = "fairkeel:grants:1"

-- The report goes with the proxy's presence, so it is stored only beside that.
local SCRIPT = [[
local fleet, grants, id, epoch, report = KEYS[1], KEYS[2], unpack(ARGV)
if report ~= "" and redis.call("HEXISTS", fleet, "load:" .. id) == 1 then
  redis.call("HSET", fleet, "demand:" .. id, report)
end
local newest = tonumber(redis.call("HGET", grants, "epoch:" .. id)) or 0
return {redis.call("EXISTS", grants), newest > tonumber(epoch) and redis.call("HGET", grants, id)}
]]

---@class fairkeel.Trade
---@field private id string
---@field private sha? string
---@field private said? string
local Trade = {}
Trade.__index = Trade

---One for each connection.
---@param id string The proxy's.
---@return fairkeel.Trade
function Trade.new(id)
    return setmetatable({ id = id }, Trade)
end

---@param call fairkeel.Call
---@param epoch integer Of the grant in force.
---@param report? string Nil while the proxy cannot tell.
---@param is_due boolean Whether to ask even with nothing new to say.
---@return string? grant
---@return boolean? is_forgotten Redis knows of no grants at all.
function Trade:step(call, epoch, report, is_due)
    if not is_due and report == self.said then
        return nil
    end
    self.sha = self.sha or call("script", "LOAD", SCRIPT)
    local reply = call("evalsha", self.sha, 2, FLEET_KEY, GRANTS_KEY, self.id, epoch, report or "")
    self.said = report
    return type(reply[2]) == "string" and reply[2] or nil, reply[1] == 0
end

return Trade
