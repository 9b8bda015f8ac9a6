-- Sets of address ranges. A look-up costs one probe for each distinct prefix length.

-- How a socket that listens on both families shows an IPv4 client.
local MAPPED = ("\0"):rep(10) .. "\255\255"
local NONE = {}

local M = {}

---@class fairkeel.RangeSpec
---@field address string The network's 4 or 16 bytes, in hexadecimal.
---@field bits integer

---By the address's length, then by the prefix's, then by the prefix.
---@alias fairkeel.Ranges table<integer, table<integer, table<string, true>>>

---@param hex string
---@return string
function M.bytes_of(hex)
    return (hex:gsub("%x%x", function(pair)
        return string.char(tonumber(pair, 16))
    end))
end

---@param address string
---@param bits integer
---@return string
local function prefix_of(address, bits)
    local whole, rest = math.floor(bits / 8), bits % 8
    local prefix = address:sub(1, whole)
    return rest > 0 and prefix .. math.floor(address:byte(whole + 1) / 2 ^ (8 - rest)) or prefix
end

---@param specs fairkeel.RangeSpec[]
---@return fairkeel.Ranges
function M.compile(specs)
    local ranges = { [4] = {}, [16] = {} }
    for _, spec in ipairs(specs) do
        local address = M.bytes_of(spec.address)
        local family = ranges[#address]
        family[spec.bits] = family[spec.bits] or {}
        family[spec.bits][prefix_of(address, spec.bits)] = true
    end
    return ranges
end

---@param ranges fairkeel.Ranges
---@param address? string Its bytes.
---@return boolean
function M.contain(ranges, address)
    if not address then
        return false
    elseif #address == 16 and address:sub(1, #MAPPED) == MAPPED then
        address = address:sub(#MAPPED + 1)
    end
    for bits, prefixes in pairs(ranges[#address] or NONE) do
        if prefixes[prefix_of(address, bits)] then
            return true
        end
    end
    return false
end

return M
