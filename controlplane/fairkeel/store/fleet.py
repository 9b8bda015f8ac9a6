"""Reads the reports that the proxies keep in Redis."""

from fairkeel.model.fleet import Fleet, parse_fleet
from fairkeel.store.connection import TIMEOUT_S, Connection

KEY = "fairkeel:fleet:1"

# The hash's other fields are the load that proxies tell each other about.
_READ = """
local time = redis.call("TIME")
local reply = { time[1] * 1000 + math.floor(time[2] / 1000) }
if redis.call("TYPE", KEYS[1]).ok ~= "hash" then return reply end
for _, name in ipairs(redis.call("HKEYS", KEYS[1])) do
    if name == "since" or name == "alive" or name:sub(1, 6) == "about:" then
        reply[#reply + 1] = name
        reply[#reply + 1] = redis.call("HGET", KEYS[1], name)
    end
end
return reply
"""


async def read_fleet(connection: Connection, timeout_s: float = TIMEOUT_S) -> Fleet:
    now_ms, *flat = await connection.call("EVAL", _READ, 1, KEY, timeout_s=timeout_s)
    return parse_fleet(now_ms, dict(zip(flat[::2], flat[1::2], strict=True)))
