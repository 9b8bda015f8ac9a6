-- What the runtime gives us, under the names that differ between OpenResty and Debian.
local ffi = require("ffi")
local get_request = require("resty.core.base").get_request

local read_variable = getmetatable(ngx.var).__index
local uintptr = ffi.typeof("uintptr_t")

---@param openresty string
---@param debian string
---@param package_name string
---@return table
local function library(openresty, debian, package_name)
    for _, name in ipairs({ openresty, debian }) do
        local found, module = pcall(require, name)
        if found then
            return module
        end
    end
    error(("fairkeel needs the Lua module %s; install %s"):format(openresty, package_name), 0)
end

return {
    redis = library("resty.redis", "nginx.redis", "lua-nginx-redis"),
    resolver = library("resty.dns.resolver", "nginx.dns.resolver", "lua-nginx-dns"),
    ---@type fairkeel.Clock
    clock = require("resty.core.time").monotonic_time,
    ---The request's address, which unlike ngx.ctx survives an internal redirect.
    ---@return number
    request_key = function()
        return (tonumber(ffi.cast(uintptr, get_request()))) --[[@as number]]
    end,
    ---Reads an nginx variable. LuaJIT cannot compile the reader by itself as ngx.var's metamethod.
    ---@param name string
    ---@return any
    variable = function(name)
        return (read_variable(nil, name))
    end,
    ---@param message string
    warn = function(message)
        ngx.log(ngx.WARN, "fairkeel: ", message)
    end,
    ---@param message string
    complain = function(message)
        ngx.log(ngx.ERR, "fairkeel: ", message)
    end,
}
