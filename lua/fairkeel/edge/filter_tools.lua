-- What filters get of the runtime when they are compiled.
local auth_client = require("fairkeel.edge.auth_client")
local credentials = require("fairkeel.edge.credentials")
local platform = require("fairkeel.edge.platform")
local regex = require("fairkeel.edge.request").tools.regex

---@class fairkeel.FilterTools
---@field regex fairkeel.Regex
---@field md5 fairkeel.Hash
---@field clock fairkeel.Clock
---@field random fairkeel.Random
---@field cookie_time fun(from_now_s: number): string
---@field clients? fairkeel.Dict For what is kept for each client. Its oldest entries give way.
---@field ledger fairkeel.Ledger
---@field credentials fairkeel.Credentials
---@field auth_client fairkeel.AuthClient

---@param options fairkeel.Options
---@param ledger fairkeel.Ledger
---@return fairkeel.FilterTools
return function(options, ledger)
    return {
        regex = regex,
        md5 = ngx.md5,
        clock = platform.clock,
        random = math.random,
        cookie_time = function(from_now_s)
            return ngx.cookie_time(ngx.time() + from_now_s)
        end,
        clients = ngx.shared.fairkeel_clients,
        ledger = ledger,
        credentials = credentials,
        auth_client = auth_client.new(options),
    }
end
