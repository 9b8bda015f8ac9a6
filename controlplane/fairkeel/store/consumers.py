"""What outside consumers say. It goes through Redis, so that any control plane can take it."""

from fairkeel.allocation.messages import ConsumerGrant
from fairkeel.store.connection import Connection
from fairkeel.store.grants import CONSUMER, CONSUMER_TTL_MS, CONSUMERS_KEY, HASH_KEY
from fairkeel.store.reports import RELEASED
from fairkeel.store.wire import Statement, decode_consumer_grant, encode_statement

_SAY = """
local consumers, grants = unpack(KEYS)
local id, text, ttl, released = unpack(ARGV, 1, 4)
local function say()
    if redis.call("TYPE", consumers).ok ~= "hash" then redis.call("DEL", consumers) end
    local time = redis.call("TIME")
    local now = time[1] * 1000 + math.floor(time[2] / 1000)
    redis.call("HSET", consumers, id, text, "heard:" .. id, now)
    redis.call("PEXPIRE", consumers, ttl)
end
"""

# Without `format`, Redis was emptied, and a missing grant is not one that was taken back.
_RENEW = (
    _SAY
    + """
local grant = redis.pcall("HGET", grants, ARGV[5])
if type(grant) ~= "string" then
    if ARGV[6] == "1" and redis.pcall("HEXISTS", grants, "format") == 1 then return false end
    grant = ""
end
if redis.pcall("HGET", consumers, id) == released then return false end
say()
return grant
"""
)

_RELEASE = _SAY + "say()"


class GrantLost(Exception):
    """The consumer was silent for too long, or has released its grant."""


async def renew(connection: Connection, id: str, statement: Statement) -> ConsumerGrant | None:
    """The stored grant, if there is one. Raises GrantLost, and then stores nothing."""
    holds_some = statement.report.epoch > 0 and statement.report.use > 0
    said = (id, encode_statement(statement), CONSUMER_TTL_MS, RELEASED)
    text = await connection.call(
        "EVAL", _RENEW, 2, CONSUMERS_KEY, HASH_KEY, *said, CONSUMER + id, int(holds_some)
    )
    if text is None:
        raise GrantLost
    return decode_consumer_grant(text)


async def release(connection: Connection, id: str) -> None:
    said = (id, RELEASED, CONSUMER_TTL_MS, RELEASED)
    await connection.call("EVAL", _RELEASE, 2, CONSUMERS_KEY, HASH_KEY, *said)
