local platform = require("fairkeel.edge.platform")

---Work that may yield, run again and again but never twice at once. Each run is a new timer,
---since a timer keeps the memory of every socket that it has used.
---@class fairkeel.Job
---@field private work fun()
---@field private pause_s number
---@field private due_at number
local Job = {}
Job.__index = Job

---@param pause_s number Between the end of one run and the start of the next.
---@param work fun()
---@return fairkeel.Job
function Job.new(pause_s, work)
    return setmetatable({ work = work, pause_s = pause_s, due_at = 0 }, Job)
end

---@private
---@param premature boolean
---@param self fairkeel.Job
function Job.run(premature, self)
    if not premature then
        local ok, err = xpcall(self.work, debug.traceback)
        if not ok then
            ngx.log(ngx.ERR, "fairkeel: ", err)
        end
    end
    self.due_at = platform.clock() + self.pause_s
end

function Job:start_if_due()
    if platform.clock() >= self.due_at and ngx.timer.at(0, Job.run, self) then
        self.due_at = math.huge
    end
end

return Job
