-- Sets the Host that the backend gets.
local value = require("fairkeel.filters.value")

local BAD_REQUEST = 400

local M = {}

---@alias fairkeel.UpstreamHost {host: fairkeel.Value, is_fixed: boolean}

---@param spec {host: fairkeel.ValueSpec}
---@return fairkeel.UpstreamHost
function M.compile(spec)
    local is_fixed = #spec.host == 1 and type(spec.host[1]) == "string"
    return { host = value.compile(spec.host), is_fixed = is_fixed }
end

---@param self fairkeel.UpstreamHost
---@param exchange fairkeel.Exchange
---@return integer?
function M.request(self, exchange)
    local host = value.render(self.host, exchange)
    if not self.is_fixed and host:find("[^%w._:%[%]-]") then
        return BAD_REQUEST
    elseif host ~= "" then
        exchange:set_variable("fairkeel_upstream_host", host)
        exchange.has_upstream_host = true
    end
    return nil
end

return M
