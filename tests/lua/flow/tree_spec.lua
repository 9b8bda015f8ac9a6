local Crowd = require("fairkeel.flow.crowd")
local Tree = require("fairkeel.flow.tree")
local heap = require("fairkeel.flow.heap")

describe("the heap", function()
    it("has the least on top, whichever items are removed", function()
        math.randomseed(1)
        local items, present = {}, {}
        for order = 1, 3000 do
            if #present < math.random(0, 80) then
                table.insert(present, { base = math.random(20), order = order })
                heap.push(items, present[#present])
            elseif present[1] then
                heap.remove(items, table.remove(present, math.random(#present)))
            end
            local least = present[1]
            for _, item in ipairs(present) do
                least = item.base < least.base and item or least
            end
            assert(items[1] == least and #items == #present)
        end
    end)
end)

-- LuaJIT once stored into the wrong field here, when a loop over a path met an old node first and
-- a new one next. Flushing makes it compile that loop anew.
describe("deep paths that come and go, once compiled", function()
    local function repeat_compiled(step)
        for depth = 2, 4 do
            for warm_up = 1, 8 do
                jit.flush()
                for i = 1, 200 do
                    local path = { "a", "b", "c", "d" }
                    step({ path = { unpack(path, 1, i <= warm_up and 1 or depth) }, width = 1 })
                end
            end
        end
    end

    it("leave the tree whole", function()
        local tree = Tree.new()
        repeat_compiled(function(ticket)
            tree:enqueue(ticket, 0)
            assert(tree:first(0) == ticket)
            tree:remove(ticket, 0)
        end)
        assert.equal(0, tree.root.size)
    end)

    it("leave the crowd whole", function()
        local crowd = Crowd.new()
        repeat_compiled(function(ticket)
            crowd:add(ticket)
            assert(crowd:victim(ticket) == ticket)
            Crowd.remove(ticket)
        end)
        assert.equal(0, crowd:size())
    end)
end)
