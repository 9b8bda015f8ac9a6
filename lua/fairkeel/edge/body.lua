-- Holds a request's body to its route's limit. nginx has one limit for each location. It checks an
-- announced length only on the way into `location /`, and any other as the body arrives.
local variable = require("fairkeel.edge.platform").variable

-- nginx.conf has a location for each power of two from here up, and one for no limit.
local SMALLEST_TIER = 1024

local M = {}

---In HTTP/2 no header need announce one.
---@return boolean
function M.may_exist()
    return variable("content_length") ~= nil
        or variable("http_transfer_encoding") ~= nil
        or variable("server_protocol") ~= "HTTP/1.1"
end

---@return boolean is_open There may be one, whose length only reading will tell.
function M.is_open_ended()
    return not variable("content_length")
        and (variable("http_transfer_encoding") ~= nil or variable("server_protocol") == "HTTP/2.0")
end

---@param limit integer
---@return boolean exceeds By its announced length, or once it has been read.
function M.exceeds(limit)
    return limit > 0 and (tonumber(variable("content_length")) or 0) > limit
end

---@param limit integer
---@return string location One that stops reading before twice the limit, and calls `upload`.
function M.reader_for(limit)
    local tier = limit > 0 and SMALLEST_TIER or 0
    while tier < limit do
        tier = 2 * tier
    end
    return (("@fairkeel_body_%d"):format(tier))
end

---Whether an open-ended body is to be read in `location /`. Most HTTP/2 requests are GETs with no
---body at all, and are spared the jump.
---@param options fairkeel.Options
---@param limit integer
---@return boolean
function M.is_read_in_place(options, limit)
    if not options.named_locations then
        return true
    end
    local method = variable("request_method")
    return (method == "GET" or method == "HEAD")
        and not variable("http_transfer_encoding")
        and limit > 0
        and limit < options.max_body_size
end

return M
