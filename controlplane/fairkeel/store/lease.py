"""The lease that makes one control plane the publisher."""

import secrets

from fairkeel.store.connection import Connection

KEY = "fairkeel:publisher"
TTL_MS = 3000

# A key of another type, or one that never expires, is damage and would block everyone for good.
_HOLD = """
local holder = redis.pcall("GET", KEYS[1])
local taken = type(holder) == "string" and redis.call("PTTL", KEYS[1]) >= 0
if taken and holder ~= ARGV[1] and ARGV[3] == "0" then return 0 end
redis.call("SET", KEYS[1], ARGV[1], "PX", ARGV[2])
return 1
"""

_RELEASE = """
if redis.pcall("GET", KEYS[1]) == ARGV[1] then redis.call("DEL", KEYS[1]) end
"""


class Lease:
    """`alone` says that no rival can exist, so any other holder is a dead predecessor."""

    def __init__(self, connection: Connection, *, alone: bool = False) -> None:
        self.holder = secrets.token_hex(8)
        self._connection = connection
        self._alone = alone

    async def hold(self) -> bool:
        """Takes or renews the lease. False means that someone else has it."""
        arguments = (self.holder, TTL_MS, int(self._alone))
        return bool(await self._connection.call("EVAL", _HOLD, 1, KEY, *arguments))

    async def release(self) -> None:
        await self._connection.call("EVAL", _RELEASE, 1, KEY, self.holder)
