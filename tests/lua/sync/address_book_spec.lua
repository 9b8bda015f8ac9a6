local AddressBook = require("fairkeel.sync.address_book")

describe("the address book", function()
    local now, answer, timers, book

    local function run_timers()
        while timers[1] do
            table.remove(timers, 1)()
        end
    end

    -- Returns a table that is filled once `find` has returned.
    local function begin(name)
        local result = {}
        coroutine.wrap(function()
            result.addresses, result.err = book:find(name, 1)
        end)()
        return result
    end

    local function find(name)
        local result = begin(name)
        run_timers()
        return result
    end

    local Bell = {}
    Bell.__index = Bell
    function Bell:wait()
        table.insert(self, (coroutine.running()))
        coroutine.yield()
    end
    function Bell:count()
        return -#self
    end
    function Bell:post(count)
        for _ = 1, count do
            assert(coroutine.resume(table.remove(self, 1)))
        end
    end

    before_each(function()
        now, answer, timers = 0, { "10.0.0.1" }, {}
        local entries = {}
        book = AddressBook.new({
            clock = function()
                return now
            end,
            cache = {
                get = function(_, name)
                    return entries[name]
                end,
                set = function(_, name, entry)
                    entries[name] = entry
                end,
            },
            resolve = function()
                return { addresses = assert(answer, "no server"), ttl_s = 30 }
            end,
            spawn = function(run, ...)
                local arguments = { ... }
                table.insert(timers, function()
                    run(false, unpack(arguments))
                end)
                return true
            end,
            new_bell = function()
                return setmetatable({}, Bell)
            end,
        })
    end)

    it("looks a name up once for all who wait, and for its TTL", function()
        local first, second = begin("a"), begin("a")
        assert.equal(1, #timers)
        run_timers()
        now = 29
        local found = { addresses = answer }
        assert.same({ found, found, found }, { first, second, begin("a") })
        assert.equal(0, #timers)
    end)

    it("makes nobody wait for a renewal, unless the answer is long overdue", function()
        find("a")
        now, answer = 31, { "10.0.0.2" }
        assert.same({ "10.0.0.1" }, find("a").addresses)
        assert.same({ "10.0.0.2" }, find("a").addresses)
        now, answer = 100, { "10.0.0.3" }
        assert.same({ "10.0.0.3" }, find("a").addresses)
    end)

    it("outlasts a failing server, but not a name's end", function()
        find("a")
        now, answer = 100, nil
        assert.same({ "10.0.0.1" }, find("a").addresses)
        assert.matches("no server", find("new").err)
        now, answer = 200, {}
        assert.same({ err = "no such name" }, find("a"))
    end)

    it("bounds its look-ups, and recovers from lost ones", function()
        for i = 1, 32 do
            begin("name" .. i)
        end
        assert.matches("too many", begin("a").err)
        now, timers = 31, {}
        assert.same(answer, find("name1").addresses)
    end)
end)
