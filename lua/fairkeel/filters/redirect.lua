-- Answers with a Location.
local encode = require("fairkeel.routing.path").encode
local value = require("fairkeel.filters.value")

local BAD_REQUEST = 400

local M = {}

---@class fairkeel.Redirect
---@field to fairkeel.Value
---@field status integer
---@field is_path boolean It must stay on this host.

---Browsers drop tabs, and read a backslash as a slash.
---@param text string
---@return string
local function escape(text)
    return encode(text, "[^!-Z[%]^-~]")
end

---@param spec {to: fairkeel.ValueSpec, status: integer, is_path: boolean}
---@return fairkeel.Redirect
function M.compile(spec)
    return { to = value.compile(spec.to, escape), status = spec.status, is_path = spec.is_path }
end

---@param self fairkeel.Redirect
---@param exchange fairkeel.Exchange
---@return integer
function M.request(self, exchange)
    local location = value.render(self.to, exchange)
    if self.is_path and location:sub(1, 2) == "//" then -- That would name another host.
        location = location:gsub("^/+", "/")
    end
    -- Without a host, a browser would take the path's first segment for one.
    if location == "" or location:find("^https?:///") then
        return BAD_REQUEST
    end
    exchange:set_response_header("Location", location)
    return self.status
end

return M
