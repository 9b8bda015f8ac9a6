std = "luajit"
max_line_length = 100

-- Only the edge may name ngx. Everything else is pure, and so runs under plain LuaJIT.
files["lua/fairkeel/init.lua"] = { std = "+ngx_lua" }
files["lua/fairkeel/edge"] = { std = "+ngx_lua" }
files["e2e"] = { std = "+ngx_lua" }

files["tests/lua"] = { std = "+busted" }
