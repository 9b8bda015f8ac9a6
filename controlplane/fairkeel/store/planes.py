"""The expiring notes by which control planes learn of each other."""

import json
from dataclasses import asdict, dataclass

from fairkeel.store.connection import Connection

KEY = "fairkeel:planes:1"
TTL_MS = 3000

_EXCHANGE = """
local key, holder, note, ttl = KEYS[1], ARGV[1], ARGV[2], tonumber(ARGV[3])
local time = redis.call("TIME")
local now = time[1] * 1000 + math.floor(time[2] / 1000)
if redis.call("TYPE", key).ok ~= "hash" then redis.call("DEL", key) end
redis.call("HSET", key, holder, string.format("%d %s", now, note))
redis.call("PEXPIRE", key, ttl)

local notes = {}
for _, name in ipairs(redis.call("HKEYS", key)) do
    local at, text = redis.call("HGET", key, name):match("^(%d+) (.*)")
    if at and math.abs(now - at) < ttl then
        notes[#notes + 1] = { name, text }
    else
        redis.call("HDEL", key, name)
    end
end
return notes
"""


@dataclass(frozen=True)
class Note:
    name: str
    digest: str  # of its configuration; "" until it has a reason to work that out


async def exchange_notes(connection: Connection, holder: str, note: Note) -> dict[str, Note]:
    """Everyone's, by the name under which each would hold the lease."""
    found = await connection.call(
        "EVAL", _EXCHANGE, 1, KEY, holder, json.dumps(asdict(note)), TTL_MS
    )
    return {name: each for name, text in found if (each := _decode(text))}


def _decode(text: str) -> Note | None:
    try:
        fields = json.loads(text)
    except (ValueError, RecursionError):
        return None
    match fields:
        case {"name": str(name), "digest": str(digest)}:
            return Note(name, digest)
    return None
