-- What filters need to check passwords and client certificates.
local Trust = require("fairkeel.edge.trust")
local lrucache = require("resty.lrucache")
local passwords = require("fairkeel.edge.passwords")

-- In each worker.
local MOST_LOGINS = 10000
local MOST_VERDICTS = 10000

---@class fairkeel.ExpiringCache
---@field get fun(self, key: string): any
---@field set fun(self, key: string, value: any, ttl_s: number)

---@class fairkeel.Credentials
---@field digest fun(text: string): string
---@field decode_base64 fun(text: string): string?
---@field password_matches fun(password: string, hash: string): boolean?
---@field logins fairkeel.ExpiringCache
---@field new_trust fun(certificates: string[], crls: string[], depth: integer): fairkeel.Trust
---@field verdicts fairkeel.ExpiringCache
return {
    digest = ngx.sha1_bin,
    decode_base64 = ngx.decode_base64,
    password_matches = passwords.matches,
    logins = assert(lrucache.new(MOST_LOGINS)),
    new_trust = Trust.new,
    verdicts = assert(lrucache.new(MOST_VERDICTS)),
}
