-- Which upstream block a request uses. nginx reuses an idle connection on its address alone, so
-- each protocol and TLS server name needs a block to itself, and another if it is verified. It
-- also walks a block's whole pool to find one, so a large plain backend is spread over several.

local UNPOOLED = "unpooled"
local SHARDS = 8
local LARGEST_UNSHARDED = 128

---@class fairkeel.Pools
---@field private spare integer
---@field private taken integer
---@field private has_shards boolean
---@field private sharded integer Addresses that have been given a shard.
---@field private blocks table<string, integer> By protocol, verification and server name.
---@field private urls table<fairkeel.BackendSpec, string>
local Pools = {}
Pools.__index = Pools

---@type table<string, {is_grpc: boolean, has_tls: boolean}>
Pools.PROTOCOLS = {
    https = { is_grpc = false, has_tls = true },
    grpc = { is_grpc = true, has_tls = false },
    grpcs = { is_grpc = true, has_tls = true },
}

---@param spare integer How many blocks nginx.conf has, from fairkeel_1 up.
---@return fairkeel.Pools
function Pools.new(spare)
    local urls = setmetatable({}, { __mode = "k" })
    -- The first blocks are the shards, if that leaves most of them for TLS and gRPC.
    local taken = spare >= 4 * SHARDS and SHARDS or 0
    return setmetatable({
        spare = spare,
        taken = taken,
        has_shards = taken > 0,
        sharded = 0,
        blocks = {},
        urls = urls,
    }, Pools)
end

---@param dns_name? string
---@return string name For SNI, which has no trailing dot; empty for none.
function Pools.server_name(dns_name)
    return dns_name and (dns_name:sub(-1) == "." and dns_name:sub(1, -2) or dns_name) or ""
end

---@param spec fairkeel.BackendSpec
---@return string? name Nil if they differ: the block is chosen before the endpoint is.
local function common_name(spec)
    local common
    for _, entry in ipairs(Pools.PROTOCOLS[spec.protocol].has_tls and spec.endpoints or {}) do
        local name = Pools.server_name(entry.dns and entry.host or nil)
        if common and name ~= common then
            return nil
        end
        common = name
    end
    return common or ""
end

---A block is never taken back, since it may still hold connections.
---@private
---@param identity string
---@return integer?
function Pools:block_for(identity)
    if not self.blocks[identity] and self.taken < self.spare then
        self.taken = self.taken + 1
        self.blocks[identity] = self.taken
    end
    return self.blocks[identity]
end

---@param spec fairkeel.BackendSpec
---@return string? url For proxy_pass or grpc_pass; nil for plain HTTP.
function Pools:url_for(spec)
    local protocol = spec.protocol
    if protocol and not self.urls[spec] then
        local name = spec.server_name or common_name(spec)
        local block = name and self:block_for(protocol .. (spec.verify and "! " or " ") .. name)
        self.urls[spec] = protocol .. "://fairkeel_" .. (block or UNPOOLED)
    end
    return protocol and self.urls[spec]
end

---@param backend fairkeel.Backend One that speaks plain HTTP.
---@return boolean
function Pools:is_sharded(backend)
    return #backend.usable > LARGEST_UNSHARDED and self.has_shards
end

---@param peer fairkeel.Peer
---@return string url
function Pools:shard_of(peer)
    if not peer.shard then
        self.sharded = self.sharded + 1
        peer.shard = "http://fairkeel_" .. self.sharded % SHARDS + 1
    end
    return peer.shard
end

return Pools
