-- Gives a TLS handshake its certificate, and asks for the client's where a route wants it.
local Keyring = require("fairkeel.sync.keyring")
local Trust = require("fairkeel.edge.trust")
local json = require("cjson").new()
local lrucache = require("resty.lrucache")
-- An nginx that was built without TLS can still use the rest of the library.
local _, ssl = pcall(require, "ngx.ssl")

-- In each worker; one takes about 20 kB.
local MOST_PARSED = 1000

local M = {}

---@param text string
---@return table? pair
---@return string? err
local function parse(text)
    local part = json.decode(text)
    local chain, chain_err = ssl.parse_pem_cert(part.chain)
    local key, key_err = ssl.parse_pem_priv_key(part.key)
    return chain and key and { chain = chain, key = key }, chain_err or key_err
end

---@param catalog fairkeel.Catalog
---@return fairkeel.Keyring
function M.new_keyring(catalog)
    return Keyring.new(catalog, assert(lrucache.new(MOST_PARSED)), parse)
end

---@param pair table
---@return string? err
local function present(pair)
    local ok, err = ssl.clear_certs()
    if ok then
        ok, err = ssl.set_cert(pair.chain)
    end
    if ok then
        ok, err = ssl.set_priv_key(pair.key)
    end
    return not ok and err or nil
end

---Any certificate, or none, passes the handshake. It is for each route to judge.
---@param catalog fairkeel.Catalog
---@param name? string
---@return boolean ok
local function ask(catalog, name)
    local trusts = catalog.askers:find(name and Keyring.host_of(name), catalog.router)
    return not trusts or ssl.verify_client(nil) and Trust.prepare_handshake(trusts)
end

---With none for the name and no default, the one in nginx.conf stays.
---@param worker fairkeel.Worker
function M.certificate(worker)
    local name = ssl.server_name()
    local id, pair, err = worker.keyring:find(name)
    if pair then
        err = present(pair)
    end
    if err then
        local message = ("the certificate for %s cannot be used: %s"):format(id, err)
        worker.faults:note_fault("certificate", message)
    end
    if err or not ask(worker.catalog, name) then
        return ngx.exit(ngx.ERROR)
    end
end

return M
