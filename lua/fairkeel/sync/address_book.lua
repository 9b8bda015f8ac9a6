-- One worker's addresses for names that requests bring up. Requests share a look-up, which runs
-- apart from them, since any of them may end while it waits.
local Names = require("fairkeel.sync.names")

local MOST_LOOKUPS = 32
-- nginx drops a timer when too many run, so a look-up may never end.
local GIVEN_UP_AFTER_S = 30
-- Any later, an address may be another server's by now.
local STALE_FOR_S = 10

---@class fairkeel.Bell
---@field wait fun(self, seconds: number)
---@field count fun(self): integer Minus the number that wait.
---@field post fun(self, count: integer)

---@class fairkeel.AddressBookDeps
---@field clock fairkeel.Clock
---@field cache {get: fun(self, name: string): any; set: fun(self, name: string, entry: any)}
---@field resolve fun(name: string): fairkeel.Found?, string?
---@field spawn fun(run: function, ...): any Runs it soon, with one more argument in front.
---@field new_bell fun(): fairkeel.Bell

---@class fairkeel.AddressBook
---@field private deps fairkeel.AddressBookDeps
---@field private lookups table<string, {bell: fairkeel.Bell, since: number}>
local Book = {}
Book.__index = Book

---@param deps fairkeel.AddressBookDeps
---@return fairkeel.AddressBook
function Book.new(deps)
    return setmetatable({ deps = deps, lookups = {} }, Book)
end

---@private
---@param self fairkeel.AddressBook
---@param name string
---@param bell fairkeel.Bell
function Book.look_up(_, self, name, bell)
    local deps = self.deps
    local ok, found, err = pcall(deps.resolve, name)
    if not ok then
        found, err = nil, tostring(found)
    end
    local last = found or deps.cache:get(name)
    deps.cache:set(name, {
        addresses = last and last.addresses or {},
        due_at = deps.clock() + Names.lifetime_s(found),
        problem = err or "no such name",
    })
    self.lookups[name] = nil
    if bell:count() < 0 then
        bell:post(-bell:count())
    end
end

---@private
---@param name string
---@param now number
---@return fairkeel.Bell? bell Nil if there is no room for another look-up.
function Book:join(name, now)
    local running = 0
    for other, lookup in pairs(self.lookups) do
        if now - lookup.since > GIVEN_UP_AFTER_S then
            self.lookups[other] = nil
        else
            running = running + 1
        end
    end
    if not self.lookups[name] and running < MOST_LOOKUPS then
        local bell = self.deps.new_bell()
        self.lookups[name] = self.deps.spawn(Book.look_up, self, name, bell)
                and { bell = bell, since = now }
            or nil
    end
    return self.lookups[name] and self.lookups[name].bell
end

---While no DNS server answers, the last addresses stay.
---@param name string
---@param patience_s number
---@return string[]? addresses At least one.
---@return string? err
function Book:find(name, patience_s)
    local cache, now = self.deps.cache, self.deps.clock()
    local entry, bell = cache:get(name), nil
    if not entry or now >= entry.due_at then
        bell = self:join(name, now)
    end
    if bell and not (entry and entry.addresses[1] and now < entry.due_at + STALE_FOR_S) then
        bell:wait(patience_s)
        entry = cache:get(name)
    end
    if not entry then
        return nil, bell and "timeout" or "too many names are being looked up"
    elseif not entry.addresses[1] then
        return nil, entry.problem
    end
    return entry.addresses
end

return Book
