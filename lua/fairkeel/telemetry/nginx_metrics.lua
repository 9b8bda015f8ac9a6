-- The families of ingress-nginx, under its names and labels. A subject is the text of a route's
-- labels, so routes that would show the same ones share their series.
local Histogram = require("fairkeel.telemetry.histogram")
local labels = require("fairkeel.telemetry.exposition").labels
local origins = require("fairkeel.telemetry.origins")

local PREFIX = "nginx_ingress_controller_"
local TIMES = { 5, 10, 25, 50, 100, 250, 500, 1000, 2500, 5000, 10000 }
local SIZES = { 10, 20, 30, 40, 50, 60, 70, 80, 90, 100 }
-- A series is the count of requests, and then these.
local TIME = Histogram.new(TIMES, 1000, 1)
local UPSTREAM_TIME = Histogram.new(TIMES, 1000, TIME.last)
local RECEIVED = Histogram.new(SIZES, 1, UPSTREAM_TIME.last)
local SENT = Histogram.new(SIZES, 1, RECEIVED.last)

local METHODS =
    { "GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "CONNECT", "OPTIONS", "TRACE", "OTHER" }
local METHOD_NUMBERS = {}
for number, method in ipairs(METHODS) do
    METHOD_NUMBERS[method] = number
end
-- A series is named by its status and its method's number, in one number.
local STATUS = 100
-- As many as a sample can hold exactly.
local HASH_DIGITS = 12

---@class fairkeel.Route
---@field subject? string
---@field canary_subject? string

---@class fairkeel.Controller
---@field namespace string
---@field class string
---@field pod string

---@class fairkeel.NginxMetrics
---@field tallies fairkeel.Tallies
---@field private own string The labels of every sample.
---@field private router? fairkeel.Router
---@field private known table<string, true> The subjects of that router.
local NginxMetrics = {}
NginxMetrics.__index = NginxMetrics

---@param tallies fairkeel.Tallies
---@param controller fairkeel.Controller
---@return fairkeel.NginxMetrics
function NginxMetrics.new(tallies, controller)
    local own = table.concat({
        labels("controller_class", controller.class),
        labels("controller_namespace", controller.namespace),
        labels("controller_pod", controller.pod),
    }, ",")
    return setmetatable({ tallies = tallies, own = own, known = {} }, NginxMetrics)
end

---@param route fairkeel.Route
local function name_subjects(route)
    local origin, canary = origins.of(route), origins.canary_of(route)
    local common = table.concat({
        labels("host", route.host ~= "" and route.host or "_", "path", origin.path),
        labels("namespace", origin.namespace, "ingress", origin.ingress, "service", origin.service),
    }, ",")
    route.subject = common .. "," .. labels("canary", "")
    route.canary_subject = canary and common .. "," .. labels("canary", canary)
end

---@param catalog fairkeel.Catalog
---@return table<string, true>
function NginxMetrics:subjects(catalog)
    if self.router ~= catalog.router then
        local known = {}
        for _, routes in pairs(catalog.routes) do
            for _, route in ipairs(routes) do
                if not route.subject then
                    name_subjects(route)
                end
                known[route.subject], known[route.canary_subject or route.subject] = true, true
            end
        end
        self.router, self.known = catalog.router, known
    end
    return self.known
end

---@param route fairkeel.Route
---@param is_canary? boolean
---@param status integer
---@param time_ms number
---@param variable fun(name: string): any
function NginxMetrics:request(route, is_canary, status, time_ms, variable)
    if not route.subject then
        name_subjects(route)
    end
    local subject = is_canary and route.canary_subject or route.subject --[[@as string]]
    local method = METHOD_NUMBERS[variable("request_method")] or #METHODS
    local numbers = self.tallies:numbers(subject, status * STATUS + method, SENT.last)
    numbers[1] = numbers[1] + 1
    TIME:observe(numbers, time_ms)
    RECEIVED:observe(numbers, tonumber(variable("request_length")) or 0)
    SENT:observe(numbers, tonumber(variable("bytes_sent")) or 0)
    -- After a retry it is a list, which ingress-nginx leaves out too.
    local upstream_s = tonumber(variable("upstream_response_time"))
    if upstream_s then
        UPSTREAM_TIME:observe(numbers, math.floor(upstream_s * 1000 + 0.5))
    end
end

---@param out fairkeel.Exposition
---@param catalog fairkeel.Catalog
function NginxMetrics:show_requests(out, catalog)
    local requests = out:family(PREFIX .. "requests", "counter", "Requests that have ended.")
    local histograms = {}
    for _, it in ipairs({
        { TIME, "request_duration_seconds", "From a request's first byte to its end." },
        { UPSTREAM_TIME, "response_duration_seconds", "What the endpoint took of that." },
        { RECEIVED, "request_size", "Bytes of a request, with its headers." },
        { SENT, "response_size", "Bytes of a response, with its headers." },
    }) do
        histograms[it[1]] = out:family(PREFIX .. it[2], "histogram", it[3])
    end
    for subject in pairs(self:subjects(catalog)) do
        out:spend(1)
        for series, numbers in pairs(self.tallies:read(subject)) do
            local number = assert(tonumber(series))
            local status, method = math.floor(number / STATUS), METHODS[number % STATUS]
            local all = ('%s,%s,method="%s",status="%d"'):format(self.own, subject, method, status)
            out:sample(requests, all, numbers[1])
            for histogram, family in pairs(histograms) do
                out:histogram(family, all, histogram, numbers)
            end
        end
    end
end

---@param out fairkeel.Exposition
---@param vitals fairkeel.Vitals
---@param usage {cpu_s: number, resident_bytes: number} Of all workers.
function NginxMetrics:show_proxy(out, vitals, usage)
    local function show(name, kind, help, value)
        out:sample(out:family(PREFIX .. name, kind, help), self.own, value)
    end

    local hash = vitals.digest and tonumber(vitals.digest:sub(1, HASH_DIGITS), 16)
    local is_taken = vitals.problems.snapshot and 0 or 1
    show("config_hash", "gauge", "The start of the snapshot's digest.", hash)
    show("config_last_reload_successful", "gauge", "0 while a snapshot is refused.", is_taken)
    show("success", "counter", "The snapshot's version.", vitals.version)
    show("nginx_process_cpu_seconds_total", "counter", "Of the workers.", usage.cpu_s)
    show("nginx_process_resident_memory_bytes", "gauge", "Of the workers.", usage.resident_bytes)
    local family = out:family(PREFIX .. "nginx_process_connections", "gauge", "Of clients.")
    for state, count in pairs(vitals.connections) do
        out:sample(family, self.own .. "," .. labels("state", state), count)
    end
end

return NginxMetrics
