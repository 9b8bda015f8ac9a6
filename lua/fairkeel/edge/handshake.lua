-- Gives a TLS handshake its certificate.
local Keyring = require("fairkeel.sync.keyring")
local json = require("cjson").new()
local lrucache = require("resty.lrucache")
-- An nginx that was built without TLS can still use the rest of the library.
local _, ssl = pcall(require, "ngx.ssl")

-- In each worker; one takes about 20 kB.
local MOST_PARSED = 1000
local FAULT_SHOWN_FOR_S = 60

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

---With none for the name and no default, the one in nginx.conf stays.
---@param worker fairkeel.Worker
function M.certificate(worker)
    local id, pair, err = worker.keyring:find((ssl.server_name()))
    if pair then
        err = present(pair)
    end
    if err then
        local message = ("the certificate for %s cannot be used: %s"):format(id, err)
        worker.faults:set("certificate", message, FAULT_SHOWN_FOR_S)
        return ngx.exit(ngx.ERROR)
    end
end

return M
