-- This proxy's side of the exchange of reports: what to say, how often, and what the answer means.
local SCRIPT = require("fairkeel.fleet.script")
local json = require("cjson").new()

local KEY = "fairkeel:fleet:1"
local PRESENCE_EVERY_S = 0.75
local SMOOTHING_S = 2
-- Below this many attempts at once a proxy takes no slice, so a trickle reaches every endpoint.
local LEAST_SLICED = 1.5
local NEGLIGIBLE = 0.05

---@class fairkeel.FleetExchange
---@field private id string
---@field private name string
---@field private policies? fun(): table
---@field private problems? fairkeel.Problems
---@field private concurrency table<string, number> By backend, smoothed.
---@field private smoothed_at? number
---@field private present_at number
---@field private sha? string
---@field private said table<string, any> The last report's fields, as far as they prompt another.
---@field private sight fairkeel.Sight
local Exchange = {}
Exchange.__index = Exchange
Exchange.KEY = KEY

---@param id string
---@param name string
---@param policies? fun(): table Their status.
---@param problems? fairkeel.Problems
---@return fairkeel.FleetExchange
function Exchange.new(id, name, policies, problems)
    return setmetatable({
        id = id,
        name = name,
        policies = policies,
        problems = problems,
        concurrency = {},
        present_at = 0,
        said = {},
        sight = { others = 0, load = {}, slices = {} },
    }, Exchange)
end

---For a new connection, which may be to a Redis that knows nothing.
function Exchange:rewind()
    self.sha, self.present_at = nil, 0
end

---@private
---@param recent table<string, integer>
---@param now number
function Exchange:smooth(recent, now)
    local kept = math.exp(((self.smoothed_at or now) - now) / SMOOTHING_S)
    local concurrency = {}
    for name, before in pairs(self.concurrency) do
        concurrency[name] = before * kept > NEGLIGIBLE and before * kept or nil
    end
    for name, count in pairs(recent) do
        concurrency[name] = (self.concurrency[name] or 0) * kept + count * (1 - kept)
    end
    self.concurrency, self.smoothed_at = concurrency, now
end

---@private
---@return string
function Exchange:shares()
    local shares = {}
    for name, concurrency in pairs(self.concurrency) do
        shares[name] = concurrency >= LEAST_SLICED and math.floor(concurrency * 100) or nil
    end
    return json.encode(shares)
end

---@private
---@param held fairkeel.Held
---@param backends table<string, fairkeel.Backend>
---@param now number
---@return string
function Exchange:about(held, backends, now)
    local out, resolved = {}, {}
    for name, backend in pairs(backends) do
        backend:review(now)
        for _, endpoint in ipairs(backend.endpoints) do
            local address = endpoint.peer.address
            if endpoint.out then
                out[name] = out[name] or {}
                out[name][address] = endpoint.out
            end
            if endpoint.name and (endpoint.out or held.active[address]) then
                resolved[name] = resolved[name] or {}
                resolved[name][address] = endpoint.name .. ":" .. endpoint.peer.port
            end
        end
    end
    return json.encode({
        name = self.name,
        version = held.version,
        active = held.active,
        draining = held.draining,
        out = out,
        resolved = resolved,
        policies = self.policies and self.policies(),
        problems = self.problems and self.problems:all(),
    })
end

---Due about ten times a second. Redis hears of it only while that is of use to somebody.
---@param call fairkeel.Call
---@param held fairkeel.Held
---@param backends table<string, fairkeel.Backend>
---@param now number
---@return fairkeel.Sight? sight Nil if Redis was not asked.
---@return boolean? presented It said all, as it does about once a second.
function Exchange:step(call, held, backends, now)
    self:smooth(held.recent, now)
    local said, sight = self.said, self.sight
    local load, draining = json.encode(held.load), json.encode(held.draining)
    local presents = now >= self.present_at
        or held.version ~= said.version
        or draining ~= said.draining
    local is_busy = held.moves ~= said.moves or load ~= said.load
    if not (presents or is_busy and sight.others > 0) then
        return nil
    end
    self.sha = self.sha or call("script", "LOAD", SCRIPT)
    local reply
    if presents then
        local about = self:about(held, backends, now)
        reply = call("evalsha", self.sha, 1, KEY, self.id, load, about, self:shares())
        self.present_at, sight.slices = now + PRESENCE_EVERY_S, json.decode(reply[3])
    else
        reply = call("evalsha", self.sha, 1, KEY, self.id, load)
    end
    self.said = { version = held.version, draining = draining, moves = held.moves, load = load }
    sight.others, sight.load = reply[1], json.decode(reply[2])
    for address, hundredths in pairs(sight.load) do
        sight.load[address] = hundredths / 100
    end
    return sight, presents
end

return Exchange
