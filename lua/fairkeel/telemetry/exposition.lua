-- Prometheus's text format. A family's lines must stand together, so all are gathered first.

local LINES_PER_CHUNK = 1000
local ESCAPES = { ["\\"] = "\\\\", ['"'] = '\\"', ["\n"] = "\\n" }

---@class fairkeel.Family
---@field name string
---@field lines string[]
---@field chunks string[]

---@class fairkeel.Exposition
---@field private families fairkeel.Family[]
---@field private pause fun()
---@field private work integer
local Exposition = {}
Exposition.__index = Exposition

---@param pause fun() Called often enough for the worker to serve its requests meanwhile.
---@return fairkeel.Exposition
function Exposition.new(pause)
    return setmetatable({ families = {}, pause = pause, work = 0 }, Exposition)
end

---@param ... string Names and values by turns.
---@return string
function Exposition.labels(...)
    local given, shown = { ... }, {}
    for i = 1, #given, 2 do
        shown[#shown + 1] = ('%s="%s"'):format(given[i], (given[i + 1]:gsub('[\\"\n]', ESCAPES)))
    end
    return table.concat(shown, ",")
end

---@param name string
---@param kind "counter"|"gauge"|"histogram"
---@param help string
---@return fairkeel.Family
function Exposition:family(name, kind, help)
    local head = ("# HELP %s %s\n# TYPE %s %s\n"):format(name, help, name, kind)
    local family = { name = name, lines = {}, chunks = { head } }
    self.families[#self.families + 1] = family
    return family
end

---@param work integer As much as writing that many lines.
function Exposition:spend(work)
    self.work = self.work + work
    if self.work >= 2 * LINES_PER_CHUNK then
        self.work = 0
        self.pause()
    end
end

---@param family fairkeel.Family
---@param labels string
---@param value? number Without one there is no sample.
---@param suffix? string
function Exposition:sample(family, labels, value, suffix)
    if not value then
        return
    end
    local lines, form = family.lines, labels == "" and "%s%s%s %.16g\n" or "%s%s{%s} %.16g\n"
    lines[#lines + 1] = form:format(family.name, suffix or "", labels, value)
    if #lines >= LINES_PER_CHUNK then
        family.chunks[#family.chunks + 1], family.lines = table.concat(lines), {}
    end
    self:spend(1)
end

---@param family fairkeel.Family
---@param labels string Not empty.
---@param histogram fairkeel.Histogram
---@param numbers? number[]
function Exposition:histogram(family, labels, histogram, numbers)
    if not numbers then
        return
    end
    local count = 0
    for i, bound in ipairs(histogram.bounds) do
        local limit = bound < math.huge and bound / histogram.unit or "+Inf"
        count = count + numbers[histogram.first + i - 1]
        self:sample(family, ('%s,le="%s"'):format(labels, limit), count, "_bucket")
    end
    self:sample(family, labels, numbers[histogram.last] / histogram.unit, "_sum")
    self:sample(family, labels, count, "_count")
end

---@param write fun(text: string)
function Exposition:send(write)
    for _, family in ipairs(self.families) do
        for _, chunk in ipairs(family.chunks) do
            write(chunk)
            self:spend(LINES_PER_CHUNK / 10)
        end
        if family.lines[1] then
            write(table.concat(family.lines))
        end
    end
end

return Exposition
