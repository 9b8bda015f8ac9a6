-- Whether the client is still there. nginx tells by peeking at the socket, where a TLS client's
-- close_notify looks like more data, so this asks the kernel.
local ffi = require("ffi")
local get_request = require("resty.core.base").get_request

-- Lua has no call for a request's socket. These are the first fields of ngx_http_request_t and
-- ngx_connection_t.
ffi.cdef([[
typedef struct { void *data, *read, *write; int fd; } fairkeel_connection;
typedef struct { uint32_t signature; fairkeel_connection *connection; } fairkeel_request;
typedef struct { int fd; short events, revents; } fairkeel_pollfd;
int fairkeel_poll(fairkeel_pollfd *, unsigned long, int) asm("poll");
]])

local POLLRDHUP = 0x2000

local request_pointer = ffi.typeof("fairkeel_request *")
local watched = ffi.new("fairkeel_pollfd[1]") ---@type any

local M = { CLOSED_REQUEST = 499 }

---@return boolean
function M.has_left()
    local request = ffi.cast(request_pointer, get_request()) ---@type any
    watched[0].fd, watched[0].events = request.connection.fd, POLLRDHUP
    return ffi.C.fairkeel_poll(watched, 1, 0) == 1
end

return M
