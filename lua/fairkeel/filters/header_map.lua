-- Headers to set on a request or a response. One whose value is empty is removed.
local value = require("fairkeel.filters.value")

local M = {}

---@alias fairkeel.HeaderMapSpec {headers: {name: string, value: fairkeel.ValueSpec}[]}

---@alias fairkeel.HeaderMap {name: string, key: string, value: fairkeel.Value}[]

---@param spec fairkeel.HeaderMapSpec
---@return fairkeel.HeaderMap
function M.compile(spec)
    local map = {}
    for i, it in ipairs(spec.headers) do
        map[i] = { name = it.name, key = it.name:lower(), value = value.compile(it.value) }
    end
    return map
end

---Reads every value before it sets any, so that their order makes no difference.
---@param map fairkeel.HeaderMap
---@param exchange fairkeel.Exchange
---@param index integer
local function set_on_request(map, exchange, index)
    local header = map[index]
    if header then
        local text = value.render(header.value, exchange)
        set_on_request(map, exchange, index + 1)
        exchange:set_header(header.key, text ~= "" and text or nil, header.name)
    end
end

---@param map fairkeel.HeaderMap
---@param exchange fairkeel.Exchange
---@param index integer
local function set_on_response(map, exchange, index)
    local header = map[index]
    if header then
        local text = value.render(header.value, exchange)
        exchange:set_response_header(header.name, text ~= "" and text or nil)
        set_on_response(map, exchange, index + 1)
    end
end

---@param map fairkeel.HeaderMap
---@param exchange fairkeel.Exchange
function M.set_on_request(map, exchange)
    set_on_request(map, exchange, 1)
end

---@param map fairkeel.HeaderMap
---@param exchange fairkeel.Exchange
function M.set_on_response(map, exchange)
    set_on_response(map, exchange, 1)
end

return M
