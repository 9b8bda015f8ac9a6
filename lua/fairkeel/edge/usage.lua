-- What the workers take of the machine, as Linux tells it.
local files = require("fairkeel.edge.files")

local TICKS_PER_S = 100
-- Past the name, which may hold spaces, and eleven more fields.
local TIMES = "^.*%) " .. ("%S+ "):rep(11) .. "(%d+) (%d+)"

---@param members fairkeel.Member[]
---@return {cpu_s: number, resident_bytes: number}
return function(members)
    local ticks, resident_kb = 0, 0
    for _, member in ipairs(members) do
        local folder = "/proc/" .. member.pid
        local user, system = (files.read(folder .. "/stat") or ""):match(TIMES)
        local resident = (files.read(folder .. "/status") or ""):match("VmRSS:%s*(%d+)")
        ticks = ticks + (tonumber(user) or 0) + (tonumber(system) or 0)
        resident_kb = resident_kb + (tonumber(resident) or 0)
    end
    return { cpu_s = ticks / TICKS_PER_S, resident_bytes = resident_kb * 1024 }
end
