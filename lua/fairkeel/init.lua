-- Fairkeel's phase handlers, for its own nginx.conf and for an existing OpenResty alike.
-- Everything is loaded here, in the master, since workers may have no right to read the files.
local Leader = require("fairkeel.edge.leader")
local Reporter = require("fairkeel.edge.reporter")
local Worker = require("fairkeel.edge.worker")
local access = require("fairkeel.edge.access")
local errors = require("fairkeel.edge.errors")
local handshake = require("fairkeel.edge.handshake")
local pages = require("fairkeel.edge.pages")
local parse_options = require("fairkeel.edge.options").parse
local phases = require("fairkeel.edge.phases")

local M = {}

---@type fairkeel.Options?
local options
---@type fairkeel.Worker?
local worker

---@return fairkeel.Worker
local function started()
    return worker or error("fairkeel: call init_worker() in init_worker_by_lua_block", 0)
end

---@param given table<string, any> See docs/extension.md.
function M.init(given)
    options = parse_options(given)
    Leader.restore(options)
    Reporter.restore(options)
end

function M.init_worker()
    assert(options, "fairkeel: call init() in init_by_lua_block")
    -- Cache managers and privileged agents run this phase too, but serve no requests.
    if ngx.worker.id() then
        worker = Worker.start(options)
    end
end

function M.certificate()
    return handshake.certificate(started())
end

function M.access()
    return access.begin(started())
end

function M.access_large()
    return access.begin_large(started())
end

function M.upload()
    return access.upload(started())
end

function M.balance()
    return phases.balance(started())
end

---@param location string
function M.bad_gateway(location)
    return errors.bad_gateway(started(), location)
end

function M.on_error()
    return errors.on_error(started())
end

function M.response()
    return phases.response(started())
end

function M.log()
    return phases.log(started())
end

function M.ready()
    return pages.ready(started())
end

function M.status()
    return pages.status(started())
end

function M.metrics()
    return pages.metrics(started())
end

return M
