-- Checks passwords with the function behind nginx's own auth_basic, so the same hashes work.
local bit = require("bit")
local ffi = require("ffi")

local C = require("fairkeel.edge.native")({
    "extern struct { void *conf_ctx, *pool, *log; } *ngx_cycle",
    "void *ngx_create_pool(size_t, void *)",
    "void ngx_destroy_pool(void *)",
    "intptr_t ngx_crypt(void *, const char *, const char *, char **)",
})

local POOL_BYTES = 1024

local M = {}

---Takes the same time wherever they differ.
---@param a string
---@param b string
---@return boolean
local function are_equal(a, b)
    local first, second, difference = ngx.sha1_bin(a), ngx.sha1_bin(b), 0
    for i = 1, #first do
        difference = bit.bor(difference, bit.bxor(first:byte(i), second:byte(i)))
    end
    return difference == 0
end

---Blocks the worker for as long as the hash is made to take.
---@param password string With no zero byte.
---@param hash string
---@return boolean? matches Nil if this system cannot compute such a hash.
function M.matches(password, hash)
    local pool, result = C.ngx_create_pool(POOL_BYTES, C.ngx_cycle.log), ffi.new("char *[1]")
    assert(pool ~= nil, "no memory")
    local computed = C.ngx_crypt(pool, password, hash, result) == ngx.OK and ffi.string(result[0])
    C.ngx_destroy_pool(pool)
    -- A star is libc's way to fail.
    if not computed or computed:sub(1, 1) == "*" then
        return nil
    end
    return are_equal(computed, hash)
end

return M
