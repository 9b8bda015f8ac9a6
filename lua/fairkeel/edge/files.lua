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

---Readers see the old text or the new, never a part.
---@param path string
---@param text string
---@return boolean? ok
---@return string? err
function M.replace(path, text)
    local draft = path .. ".new"
    local file, err = io.open(draft, "wb")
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
