-- Sets or removes headers on the way to the client.
local header_map = require("fairkeel.filters.header_map")

return { compile = header_map.compile, response = header_map.set_on_response }
