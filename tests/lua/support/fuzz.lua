-- Seeded damage to text. `make fuzz` sets the seed, and how many times as long to run.
local SEED = tonumber(os.getenv("FUZZ_SEED") or 1)
local TIMES = tonumber(os.getenv("FUZZ_TIMES") or 1)

local M = {}

function M.pick(list)
    return list[math.random(#list)]
end

function M.joined(pieces, most)
    local chosen = {}
    for i = 1, math.random(most) do
        chosen[i] = M.pick(pieces)
    end
    return table.concat(chosen)
end

function M.damaged(text, pieces)
    for _ = 1, math.random(3) do
        local at = math.random(0, #text)
        local new = M.pick({ "", M.pick(pieces), M.pick(pieces), string.char(math.random(0, 255)) })
        text = text:sub(1, at) .. new .. text:sub(at + M.pick({ 1, 1, 2, 5 }))
    end
    return text
end

-- Checks each text that `make` gives. Returns the share for which `check` gave a true value.
function M.run(cases, make, check)
    math.randomseed(SEED)
    local passed = 0
    for _ = 1, cases * TIMES do
        local text = make()
        local ok, result = pcall(check, text)
        if not ok then
            error(("FUZZ_SEED=%d, with %q: %s"):format(SEED, text, tostring(result)))
        end
        passed = passed + (result and 1 or 0)
    end
    return passed / (cases * TIMES)
end

return M
