-- Answers `fairkeel explain`. Questions come through Redis, which every proxy can reach.
local explain = require("fairkeel.telemetry.explain")
local json = require("cjson").new()
local tools = require("fairkeel.edge.request").tools

local ANSWER_TTL_MS = 5000
local FIRST_TO_JOIN_HEADERS = 1023000

---@param worker fairkeel.Worker
---@return fairkeel.Listener
return function(worker)
    local deps = { tools = tools, joins_lines = ngx.config.nginx_version >= FIRST_TO_JOIN_HEADERS }
    return {
        key = "fairkeel:questions",
        hear = function(fields, call)
            worker:follow()
            local ok, answer = pcall(function()
                return explain(worker.catalog, json.decode(fields.question), deps)
            end)
            answer = ok and answer or { error = tostring(answer) }
            answer.proxy = worker.options.name
            local key = "fairkeel:answer:" .. tostring(fields.id)
            call("rpush", key, json.encode(answer))
            call("pexpire", key, ANSWER_TTL_MS)
        end,
    }
end
