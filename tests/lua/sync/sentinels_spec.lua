local Sentinels = require("fairkeel.sync.sentinels")

describe("Sentinels", function()
    local names, masters, asked, checked, sentinels

    before_each(function()
        names, masters, asked, checked = {}, { a = true, b = true }, {}, {}
        sentinels = Sentinels.new({ { host = "one" }, { host = "two" }, { host = "three" } }, {
            ask = function(sentinel)
                asked[#asked + 1] = sentinel.host
                return names[sentinel.host] and { host = names[sentinel.host] }, "timeout"
            end,
            check = function(place)
                checked[#checked + 1] = place.host
                return not masters[place.host] and "it is a replica" or nil
            end,
        })
    end)

    it("are asked in turn, and the next time from the one that knew", function()
        names = { two = "replica", three = "a" }
        local master = sentinels:find()
        assert.same({ host = "a" }, master)
        sentinels:search()
        assert.equal(master, sentinels:find())
        assert.same({ "one", "two", "three", "three" }, asked)
        assert.same({ "replica", "a" }, checked)
    end)

    it("replace a master that still works", function()
        names.one = "a"
        sentinels:find()
        names.one = "b"
        sentinels:search()
        assert.same({ host = "b" }, sentinels.master)
    end)

    it("have a master that failed checked again, once however many name it", function()
        names = { one = "a", two = "a", three = "a" }
        sentinels:doubt(sentinels:find())
        masters.a = false
        assert.same({ nil, "the master at a: it is a replica" }, { sentinels:find() })
        assert.same({ "a", "a" }, checked)
    end)

    it("are not needed to go back to the last master", function()
        assert.matches("the Sentinel at three: timeout", select(2, sentinels:find()))
        names.one = "a"
        sentinels:doubt(sentinels:find())
        names.one = nil
        assert.same({ host = "a" }, (sentinels:find()))
    end)
end)
