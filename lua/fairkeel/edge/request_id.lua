-- Request ids, as random as nginx's $request_id but drawn many at once: OpenSSL takes a twentieth
-- of a request's CPU time to give 16 bytes.
local ffi = require("ffi")

ffi.cdef([[
int fairkeel_random_bytes(unsigned char *bytes, int size) __asm__("RAND_bytes");
char *fairkeel_hex(char *text, unsigned char *bytes, size_t size) __asm__("ngx_hex_dump");
]])

local ID_BYTES, BATCH = 16, 256

local bytes = ffi.new("unsigned char[?]", ID_BYTES * BATCH) ---@type any
local digits = ffi.new("char[?]", 2 * ID_BYTES * BATCH) ---@type any
-- Empty in the master, so that no two workers start with the same batch.
local left = 0

---@return string
return function()
    if left == 0 then
        assert(ffi.C.fairkeel_random_bytes(bytes, ID_BYTES * BATCH) == 1)
        ffi.C.fairkeel_hex(digits, bytes, ID_BYTES * BATCH)
        left = BATCH
    end
    left = left - 1
    return (ffi.string(digits + 2 * ID_BYTES * left, 2 * ID_BYTES))
end
