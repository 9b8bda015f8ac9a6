-- Sets or removes headers on the way to the backend.
local header_map = require("fairkeel.filters.header_map")

return { compile = header_map.compile, request = header_map.set_on_request }
