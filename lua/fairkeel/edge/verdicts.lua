-- How an attempt went, from what nginx has noted of it.
local Outliers = require("fairkeel.health.outliers")
local admission = require("fairkeel.edge.admission")
local balancer = require("ngx.balancer")
local platform = require("fairkeel.edge.platform")

local clock, variable = platform.clock, platform.variable

---@class fairkeel.Attempts
---@field failed_with? integer The status of the last attempt, if nginx dropped it for a retry.

local M = {}

---@param attempts fairkeel.Attempts
---@param status? integer
---@return number? latency_s Nil for a stream. Without an answer, how long the client waited.
local function latency_of(attempts, status)
    if not status then
        return clock() - attempts.opened_at
    end
    if status == 101 or admission.is_event_stream() then
        return nil
    end
    local seconds = variable("upstream_header_time"):match("[%d.]+$")
    return tonumber(seconds or variable("upstream_response_time"):match("[%d.]+$"))
end

---@param attempts fairkeel.Attempts
---@param asked_for? integer The status that the endpoint was told to answer with.
function M.judge(attempts, asked_for)
    -- Not ngx.status, which an error page may have replaced.
    local status = tonumber((variable("upstream_status") or ""):sub(-3)) --[[@as integer?]]
    local picker = attempts.backend.picker
    local verdict = attempts.is_grpc
            and Outliers.verdict_on_grpc(status, variable("upstream_http_grpc_status"))
        or asked_for and status == asked_for and "good"
        or Outliers.verdict_on(status)
    attempts:judge(verdict, picker and picker.observe and latency_of(attempts, status))
end

---For the balancer, when nginx asks for another attempt.
---@param attempts fairkeel.Attempts
function M.note_failure(attempts)
    local _, status = balancer.get_last_failure()
    local sent = tonumber(variable("upstream_bytes_sent"):match("(%d+)%D*$")) or 0
    attempts.failed_with = status
    attempts:fail(status == ngx.HTTP_BAD_GATEWAY and sent > 0)
end

return M
