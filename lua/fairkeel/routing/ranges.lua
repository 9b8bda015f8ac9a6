-- Sets of address ranges. A look-up costs one probe for each distinct prefix length.

-- How a socket that listens on both families shows an IPv4 client.
local MAPPED = ("\0"):rep(10) .. "\255\255"
local NONE = {}

local M = {}

---@class fairkeel.RangeSpec
---@field address string The network's 4 or 16 bytes, in hexadecimal.
---@field bits integer

---@alias fairkeel.Prefixes {bits: integer, set: table<string, true>}[] One for each length.
---@alias fairkeel.Ranges table<integer, fairkeel.Prefixes> By the address's length.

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
    local ranges, sets = { [4] = {}, [16] = {} }, { [4] = {}, [16] = {} }
    for _, spec in ipairs(specs) do
        local address = M.bytes_of(spec.address)
        local family = sets[#address]
        if not family[spec.bits] then
            family[spec.bits] = {}
            table.insert(ranges[#address], { bits = spec.bits, set = family[spec.bits] })
        end
        family[spec.bits][prefix_of(address, spec.bits)] = true
    end
    return ranges
end

---@param prefixes fairkeel.Prefixes
---@param index integer
---@param address string
---@return boolean
local function probe(prefixes, index, address)
    local entry = prefixes[index]
    if not entry then
        return false
    end
    return entry.set[prefix_of(address, entry.bits)] or probe(prefixes, index + 1, address)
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
    return probe(ranges[#address] or NONE, 1, address)
end

return M
