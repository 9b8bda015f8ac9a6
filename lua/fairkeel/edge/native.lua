-- Binds C symbols of nginx and its libraries. Each is declared under a name of ours, since other
-- Lua in the same nginx may declare it differently, and is looked up only when it is used, since
-- an nginx that lacks it can still do the rest.
local ffi = require("ffi")

---@param declarations string[] Such as "int f(void *)".
---@return table<string, any> symbols
return function(declarations)
    for _, declaration in ipairs(declarations) do
        local before, name, after = declaration:match("^(.-)([%w_]+)(%b())$")
        if not name then
            after, before, name = "", declaration:match("^(.-)([%w_]+)$")
        end
        ffi.cdef(('%s fairkeel_%s%s asm("%s");'):format(before, name, after, name))
    end
    return setmetatable({}, {
        __index = function(_, name)
            return ffi.C["fairkeel_" .. name]
        end,
    })
end
