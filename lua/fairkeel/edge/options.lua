-- Checks what `init` is given, once, so that a mistake stops nginx with a message.
local access_log = require("fairkeel.telemetry.access_log")
local address = require("fairkeel.sync.address")
local files = require("fairkeel.edge.files")
local redis_url = require("fairkeel.sync.redis_url")

local KNOWN = {
    redis = "string",
    name = "string",
    state_file = "string",
    count_ttl = "number",
    resolvers = "table",
    log_backend = "boolean",
    log_format = "string",
    nginx_metrics = "table",
    spare_upstreams = "number",
    serves_tls = "boolean",
    named_locations = "boolean",
    draws_ids = "boolean",
    max_body_size = "number",
    verifies_backends = "boolean",
}
local DICTS = { "workers", "config", "counts", "state", "flow" }

local M = {}

---@class fairkeel.Options
---@field redis fairkeel.RedisTarget
---@field name string
---@field state_file? string
---@field count_ttl_s number
---@field resolvers? {[1]: string, [2]: integer}[]
---@field log_backend boolean
---@field log_format? fun(outcome: fairkeel.Outcome, variable: fun(name: string): any): string
---@field nginx_metrics? fairkeel.Controller
---@field keeps_routes boolean Either of those needs each request's route at its end.
---@field spare_upstreams integer
---@field serves_tls boolean
---@field named_locations boolean
---@field draws_ids boolean
---@field max_body_size integer That of `location /`; 0 for no limit.
---@field verifies_backends boolean
---@field metrics_dict? fairkeel.Dict Without it there are no metrics.
---@field dicts table<"workers"|"config"|"counts"|"state"|"flow", fairkeel.Dict>

---@generic T
---@param value? T
---@param message string
---@return T
local function expect(value, message)
    if not value then
        error("fairkeel: " .. message, 0)
    end
    return value
end

---@param text string
---@return {[1]: string, [2]: integer}
local function parse_resolver(text)
    local host, port = address.canonical(text), "53"
    if not host then
        host, port = text:match("^(.*):(%d+)$")
    end
    host = expect(address.canonical(host or ""), "resolver " .. text .. " is not IP or IP:PORT")
    return { host, tonumber(port) }
end

---@param given table<string, any>
---@return fairkeel.Options
function M.parse(given)
    expect(type(given) == "table", 'init needs a table, such as { redis = "redis://127.0.0.1" }')
    for name, value in pairs(given) do
        local wanted = expect(KNOWN[name], "unknown option " .. tostring(name))
        expect(type(value) == wanted, ("option %s must be a %s"):format(name, wanted))
    end
    expect((given.count_ttl or 1) > 0, "option count_ttl must be above 0")
    local spare = given.spare_upstreams or 0
    expect(spare >= 0 and spare % 1 == 0, "option spare_upstreams must be a whole number from 0")
    expect(
        not given.named_locations or (given.max_body_size or -1) >= 0,
        "option named_locations needs max_body_size: the server's client_max_body_size, in bytes"
    )
    local log_format, controller = access_log[given.log_format], given.nginx_metrics
    expect(
        log_format or not given.log_format,
        'option log_format must be "json" or "ingress-nginx"'
    )
    for _, label in ipairs(controller and { "namespace", "class", "pod" } or {}) do
        expect(type(controller[label]) == "string", "option nginx_metrics needs a " .. label)
    end
    local dicts = {}
    for _, name in ipairs(DICTS) do
        local missing = ("add `lua_shared_dict fairkeel_%s SIZE;` to nginx.conf"):format(name)
        dicts[name] = expect(ngx.shared["fairkeel_" .. name], missing)
    end
    local resolvers = {}
    for i, text in ipairs(given.resolvers or {}) do
        resolvers[i] = parse_resolver(text)
    end
    return {
        redis = expect(
            redis_url.parse(given.redis or ""),
            "option redis must be redis://[USER:PASSWORD@]HOST[:PORT][/DB] or unix://PATH, "
                .. "or redis+sentinel://[USER:PASSWORD@]HOST[:PORT][,...]/MASTER[/DB]; "
                .. "rediss for TLS"
        ),
        name = given.name or (files.read("/proc/sys/kernel/hostname") or "proxy"):match("%S*"),
        state_file = given.state_file,
        count_ttl_s = given.count_ttl or 2 * 24 * 3600,
        resolvers = resolvers[1] and resolvers,
        log_backend = given.log_backend == true,
        log_format = log_format,
        nginx_metrics = controller,
        keeps_routes = (log_format or controller) ~= nil,
        spare_upstreams = spare,
        serves_tls = given.serves_tls ~= false,
        draws_ids = given.draws_ids == true,
        named_locations = given.named_locations == true,
        max_body_size = given.max_body_size or 0,
        verifies_backends = given.verifies_backends == true,
        metrics_dict = ngx.shared.fairkeel_metrics,
        dicts = dicts,
    }
end

return M
