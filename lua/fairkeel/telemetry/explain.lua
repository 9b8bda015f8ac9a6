-- Says what a described request would get, by the code that decides for real ones.
local normalise = require("fairkeel.routing.path").normalise
local ranges = require("fairkeel.routing.ranges")
local rules = require("fairkeel.flow.rules")

---@class fairkeel.Question
---@field method string
---@field host string In lower case, without a port.
---@field target string The path and query, as a client would send them.
---@field address string The client's.
---@field address_hex string
---@field user? string From basic authentication.
---@field headers table<string, string[]> The lines of each, by its name in lower case.

---@param question fairkeel.Question
---@param path string
---@param joins_lines boolean Whether this nginx joins a repeated header, or uses its first line.
---@return fairkeel.Request
local function view_of(question, path, joins_lines)
    local variables = {
        request_method = question.method,
        host = question.host,
        args = question.target:match("%?(.*)"),
        remote_addr = question.address,
        binary_remote_addr = ranges.bytes_of(question.address_hex),
        remote_user = question.user,
    }
    for name, lines in pairs(question.headers) do
        local glue = name == "cookie" and "; "
            or (joins_lines or name == "x-forwarded-for") and ", "
        variables["http_" .. name:gsub("-", "_")] = glue and table.concat(lines, glue) or lines[1]
    end
    return {
        variables = variables,
        host = question.host,
        path = path,
        header_lines = function(name)
            return question.headers[name] and table.concat(question.headers[name], ",")
        end,
    }
end

---@param catalog fairkeel.Catalog
---@param question fairkeel.Question
---@param deps {tools: fairkeel.RulesDeps, joins_lines: boolean}
---@return table answer With `status` if the proxy would answer by itself.
return function(catalog, question, deps)
    local path = normalise(question.target)
    local route = path and catalog.router and catalog.router:match(question.host, path)
    local answer = { version = catalog.head and catalog.head.version, path = path }
    if not (path and route) then
        answer.status = not path and 400 or catalog.router and 404 or 503
        return answer
    end
    local chain = route.chain
    answer.route =
        { host = route.host, path = route.path, type = route.type, backend = route.backend }
    answer.filters, answer.closed = chain and chain.names, chain and chain.fault
    if answer.closed or not route.backend then
        answer.status = answer.closed and 503 or nil
        return answer
    end
    local backend, policy = catalog.backends[route.backend], catalog.rules.by_backend[route.backend]
    answer.backend, answer.algorithm = backend.name, backend.spec.algorithm
    answer.status = not backend.picker and 503 or nil
    if policy then
        local schema, flow =
            rules.classify(policy, view_of(question, path, deps.joins_lines), deps.tools)
        answer.policy, answer.dry_run, answer.flow = policy.name, policy.dry_run, flow
        answer.schema, answer.width = schema.name, schema.width
        answer.level, answer.exempt = schema.level.name, schema.level.exempt
    end
    return answer
end
