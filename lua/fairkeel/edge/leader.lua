-- The work that one worker does for all: following Redis, resolving names, saving the snapshot.
local Feed = require("fairkeel.sync.feed")
local Job = require("fairkeel.edge.job")
local Keeper = require("fairkeel.sync.keeper")
local Shelf = require("fairkeel.sync.shelf")
local dns = require("fairkeel.edge.dns")
local files = require("fairkeel.edge.files")
local platform = require("fairkeel.edge.platform")
local redis = require("fairkeel.edge.redis")

local STEPS_PER_CONNECTION = 1000
local MOST_LOOKUPS = 32
-- A change waits this long for its new names, so that it does not begin with errors.
local NAME_WAIT_S = 1

---@class fairkeel.Leader: fairkeel.Duty
---@field private options fairkeel.Options
---@field private problems fairkeel.Problems
---@field private holds_place fun(): boolean
---@field private keeper fairkeel.Keeper
---@field private feed fairkeel.Feed
---@field private jobs fairkeel.Job[]
---@field private lookups integer
---@field private names_changed boolean
---@field private stopped boolean
local Leader = {}
Leader.__index = Leader

---@param options fairkeel.Options
---@return fairkeel.Keeper
local function new_keeper(options)
    local shelf = Shelf.new(options.dicts.config)
    return Keeper.new({ shelf = shelf, md5 = ngx.md5, clock = platform.clock })
end

---Puts the saved snapshot on an empty shelf, before any worker starts.
---@param options fairkeel.Options
function Leader.restore(options)
    local is_empty = Shelf.new(options.dicts.config):stamp() == 0
    local text = is_empty and options.state_file and files.read(options.state_file)
    if text then
        local ok, err = new_keeper(options):restore(text)
        if not ok then
            platform.warn(("ignoring %s: %s"):format(options.state_file, err))
        end
    end
end

---@param options fairkeel.Options
---@param problems fairkeel.Problems
---@param holds_place fun(): boolean
---@param listeners fairkeel.Listener[]
---@return fairkeel.Leader
function Leader.new(options, problems, holds_place, listeners)
    local keeper = new_keeper(options)
    local self = setmetatable({
        options = options,
        problems = problems,
        holds_place = holds_place,
        keeper = keeper,
        feed = Feed.new(keeper:snapshot(), listeners),
        lookups = 0,
        names_changed = false,
        stopped = false,
    }, Leader)
    self.jobs = {
        Job.new(0.25, function()
            self:follow_redis()
        end),
        Job.new(1, function()
            self:save()
            problems:set("dns", keeper.names:problem())
            options.dicts.counts:flush_expired()
            options.dicts.state:flush_expired()
            options.dicts.flow:flush_expired()
        end),
    }
    if options.redis.master then
        self.jobs[#self.jobs + 1] = Job.new(0.5, function()
            redis.watch(options)
        end)
    end
    return self
end

---Asked after every wait, since another worker may have taken over meanwhile.
---@private
---@return boolean
function Leader:leads()
    return not self.stopped and self.holds_place()
end

---@private
---@param offered fairkeel.Snapshot
function Leader:adopt(offered)
    local keeper = self.keeper
    local candidate, err = keeper:check(offered)
    if candidate then
        local deadline = platform.clock() + NAME_WAIT_S
        while not keeper.names:all_asked() and platform.clock() < deadline do
            ngx.sleep(0.005)
        end
        if not self:leads() then
            return
        end
        err = select(2, keeper:serve(candidate))
        keeper.names:keep_only(keeper.served and keeper.served.parts or {})
    end
    local version = offered.head.version
    self.problems:set("snapshot", err and ("version %d is refused: %s"):format(version, err))
    if not candidate then
        -- A repair in Redis keeps the head, so it shows only by reading everything again.
        self.feed:forget()
        ngx.sleep(1)
    end
end

---@package
function Leader:follow_redis()
    local control = self.options.dicts.workers
    self.feed:rewind()
    local failure = redis.session(self.options, function(call)
        for _ = 1, STEPS_PER_CONNECTION do
            local changed, problem = self.feed:step(call)
            if not self:leads() then
                return
            end
            self.problems:set("redis", problem)
            if changed then
                self:adopt(changed)
            end
            control:safe_add("asked_redis", true)
        end
    end)
    if failure and self:leads() then
        self.problems:set("redis", failure)
        control:safe_add("asked_redis", true)
    end
end

---@private
---@param premature boolean
---@param self fairkeel.Leader
---@param name string
function Leader.look_up(premature, self, name)
    if premature then
        return
    end
    local ok, found, err = pcall(dns.resolve, name, self.options.resolvers)
    if not ok then
        found, err = nil, tostring(found)
    end
    self.lookups = self.lookups - 1
    self.names_changed = self.keeper.names:record(name, found, err) or self.names_changed
end

---@private
function Leader:follow_names()
    local keeper = self.keeper
    for _, name in ipairs(keeper.names:take_due(MOST_LOOKUPS - self.lookups)) do
        local started, err = ngx.timer.at(0, Leader.look_up, self, name)
        if started then
            self.lookups = self.lookups + 1
        else
            keeper.names:record(name, nil, err)
        end
    end
    if self.names_changed and keeper.served then
        self.names_changed = not keeper:serve(keeper.served)
    end
end

---@package
function Leader:save()
    local keeper, path = self.keeper, self.options.state_file
    if path and keeper.unsaved and self:leads() then
        local saved, err = files.replace(path, keeper:dump())
        keeper.unsaved = not saved
        self.problems:set("state_file", err and "cannot save the snapshot: " .. err)
    end
end

function Leader:tick()
    for _, job in ipairs(self.jobs) do
        job:start_if_due()
    end
    self:follow_names()
end

function Leader:stop()
    self:save()
    self.stopped = true
end

return Leader
