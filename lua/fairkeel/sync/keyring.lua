-- A worker's certificates. There may be thousands, so each is taken from the shelf only when a
-- client asks for it, and kept under its checksum, which a rotation changes.

---@class fairkeel.Cache
---@field get fun(self, key: string): any
---@field set fun(self, key: string, value: any)

---@class fairkeel.Keyring
---@field private catalog fairkeel.Catalog
---@field private cache fairkeel.Cache
---@field private parse fun(text: string): any, string?
local Keyring = {}
Keyring.__index = Keyring

---@param catalog fairkeel.Catalog
---@param cache fairkeel.Cache
---@param parse fun(text: string): any, string?
---@return fairkeel.Keyring
function Keyring.new(catalog, cache, parse)
    return setmetatable({ catalog = catalog, cache = cache, parse = parse }, Keyring)
end

---@param name string A server name as the client sent it.
---@return string host
function Keyring.host_of(name)
    return ((name:sub(-1) == "." and name:sub(1, -2) or name):lower())
end

---@param tls? fairkeel.TlsSpec
---@param name? string
---@return string? id
local function choose(tls, name)
    if not (tls and name) then
        return tls and tls.default
    end
    name = Keyring.host_of(name)
    local dot = name:find(".", 1, true)
    return tls.hosts[name] or dot and dot > 1 and tls.hosts["*" .. name:sub(dot)] or tls.default
end

---@param name? string As the client sent it.
---@return string? id Nil if no certificate applies.
---@return any parsed
---@return string? err
function Keyring:find(name)
    local catalog, id = self.catalog, nil
    for _ = 1, 3 do
        id = choose(catalog.tls, name)
        if not id then
            return nil
        end
        local sum = catalog.sums["cert/" .. id]
        local cached = self.cache:get(sum)
        if cached then
            return id, cached
        end
        local text = catalog.shelf:part(sum)
        if text then
            local parsed, err = self.parse(text)
            if parsed then
                self.cache:set(sum, parsed)
            end
            return id, parsed, err
        end
        -- It has been replaced since this worker last looked.
        catalog:follow()
    end
    return id, nil, "it is not on the shelf"
end

return Keyring
