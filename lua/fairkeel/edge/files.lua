local ffi = require("ffi")

ffi.cdef('unsigned int fairkeel_umask(unsigned int) asm("umask");')

local OWNER_ONLY = tonumber("077", 8)
-- fopen's "x" fails on a file that is there, and so follows no symlink.
local WRITE_NEW = "wbx" ---@type any

local M = {}

---@param path string
---@return string? text
function M.read(path)
    local file = io.open(path, "rb")
    if not file then
        return nil
    end
    local text = file:read("*a")
    file:close()
    return text
end

---Readers see the old text or the new, never a part. Only this user can read it: it may hold keys.
---@param path string
---@param text string
---@return boolean? ok
---@return string? err
function M.replace(path, text)
    local draft = path .. ".new"
    os.remove(draft)
    local mask = ffi.C.fairkeel_umask(OWNER_ONLY)
    local file, err = io.open(draft, WRITE_NEW)
    ffi.C.fairkeel_umask(mask)
    if not file then
        return nil, err
    end
    local written, write_err = file:write(text)
    local closed, close_err = file:close()
    if not (written and closed) then
        return nil, write_err or close_err
    end
    return os.rename(draft, path)
end

return M
