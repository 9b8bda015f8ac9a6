"""The grants: a hash with a field for each holder, and another for that grant's epoch."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import chain

from fairkeel.allocation.messages import ConsumerGrant, Grant, Grants
from fairkeel.store import fleet, lease
from fairkeel.store.connection import Connection
from fairkeel.store.reports import HOLDER_ID, Texts
from fairkeel.store.wire import decode_consumer_grant, decode_grant, encode_grant

HASH_KEY = "fairkeel:grants:1"
CONSUMERS_KEY = "fairkeel:consumers:1"
# Apart from the hash, whose absence tells proxies that Redis was emptied.
MARK_KEY = "fairkeel:allocator"
BELL_KEY = "fairkeel:bell"
CONSUMER = "consumer:"
CONSUMER_TTL_MS = 3000

_READ = """
local grants, mark, lease, fleet, consumers = unpack(KEYS)
local whole, ttl = ARGV[1] == "1", tonumber(ARGV[2])
local time = redis.call("TIME")
local now = time[1] * 1000 + math.floor(time[2] / 1000)

local function names(key)
    return redis.call("TYPE", key).ok == "hash" and redis.call("HKEYS", key) or {}
end
local function text(...)
    local reply = redis.pcall(...)
    return type(reply) == "string" and reply or ""
end

local fields, demands, heard = {}, {}, {}
for _, name in ipairs(names(grants)) do
    local is_wanted = whole or name:sub(1, 6) == "epoch:"
    fields[#fields + 1] = { name, is_wanted and text("HGET", grants, name) or "" }
end
for _, name in ipairs(names(fleet)) do
    if name:sub(1, 7) == "demand:" then
        demands[#demands + 1] = { name:sub(8), text("HGET", fleet, name) }
    end
end
for _, name in ipairs(names(consumers)) do
    if name:sub(1, 6) == "heard:" then
        local id, at = name:sub(7), text("HGET", consumers, name)
        if math.abs(now - (tonumber(at) or 0)) < ttl then
            heard[#heard + 1] = { id, at, text("HGET", consumers, id) }
        else
            redis.pcall("HDEL", consumers, name, id)
        end
    end
end
return { now, text("GET", lease), text("GET", mark), fields, text("HGET", fleet, "alive"),
    demands, heard }
"""

# The mark also keeps out a write of our own that arrives late.
_WRITE = """
local grants, mark, lease, bell = unpack(KEYS)
local holder, old, new, rings = unpack(ARGV, 1, 4)
local found = redis.pcall("GET", mark)
if redis.pcall("GET", lease) ~= holder or (type(found) == "string" and found or "") ~= old then
    return 0
end
if redis.call("TYPE", grants).ok ~= "hash" then redis.call("DEL", grants) end
if redis.call("TYPE", bell).ok ~= "stream" then redis.call("DEL", bell) end

redis.call("SET", mark, new)
for i = 5, #ARGV, 2 do
    if ARGV[i + 1] == "" then
        redis.call("HDEL", grants, ARGV[i])
    else
        redis.call("HSET", grants, ARGV[i], ARGV[i + 1])
    end
end
if rings == "1" then redis.call("XADD", bell, "MAXLEN", 1, "*", "ring", 1) end
return 1
"""


@dataclass(frozen=True)
class Mark:
    """Who wrote last, and how many writes there have been."""

    text: str = ""

    @property
    def writer(self) -> str:
        return self.text.partition(":")[0]

    def next(self, writer: str) -> "Mark":
        writes = re.fullmatch(r"\w+:([0-9]{1,18})", self.text)
        return Mark(f"{writer}:{int(writes[1]) + 1 if writes else 1}")


@dataclass(frozen=True)
class Reading:
    """All of it is from one instant."""

    leader: str  # who holds the lease
    mark: Mark
    fields: Mapping[str, str]  # of the hash; a grant's text is "" unless it was read whole
    texts: Texts

    def grants(self) -> Grants:
        """Those that were read whole, and are not damaged."""
        proxies, consumers = {}, {}
        for name, text in self.fields.items():
            id = name.removeprefix(CONSUMER)
            if not HOLDER_ID.fullmatch(id):
                continue
            if id == name and (grant := decode_grant(text)):
                proxies[id] = grant
            elif id != name and (consumer_grant := decode_consumer_grant(text)):
                consumers[id] = consumer_grant
        return Grants(proxies, consumers)


def changes_to(fields: Mapping[str, str], grants: Grants, *, is_settled: bool) -> dict[str, str]:
    """What makes the hash hold `grants`; "" removes a field.

    The field `format` says that a holder without a grant has none, so it waits for `is_settled`.
    """
    wanted: dict[str, Grant | ConsumerGrant] = {
        CONSUMER + k: v for k, v in grants.consumers.items()
    }
    wanted.update(grants.proxies)
    changes = {
        name: ""
        for name in fields
        if name != "format" and name.removeprefix("epoch:") not in wanted
    }
    for name, grant in wanted.items():
        if name not in fields or fields.get(f"epoch:{name}") != str(grant.epoch):
            changes |= {name: encode_grant(grant), f"epoch:{name}": str(grant.epoch)}
    if is_settled and "format" not in fields:
        changes["format"] = "1"
    return changes


class GrantStore:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    async def read(self, *, whole: bool = False) -> Reading:
        keys = (HASH_KEY, MARK_KEY, lease.KEY, fleet.KEY, CONSUMERS_KEY)
        now_ms, leader, mark, fields, alive, demands, heard = await self._connection.call(
            "EVAL", _READ, len(keys), *keys, int(whole), CONSUMER_TTL_MS
        )
        consumers = {id: (at, text) for id, at, text in heard}
        texts = Texts(now_ms, alive, dict(demands), consumers)
        return Reading(leader, Mark(mark), dict(fields), texts)

    async def write(self, holder: str, changes: Mapping[str, str], *, replaces: Mark) -> bool:
        """In one step, which also wakes the proxies if any of them has a new grant.

        Nothing is written, and the result is False, unless `holder` has the lease and the mark is
        still `replaces`.
        """
        rings = any(text and HOLDER_ID.fullmatch(name) for name, text in changes.items())
        keys = (HASH_KEY, MARK_KEY, lease.KEY, BELL_KEY)
        fixed = (holder, replaces.text, replaces.next(holder).text, int(rings))
        pairs = chain.from_iterable(changes.items())
        return bool(await self._connection.call("EVAL", _WRITE, len(keys), *keys, *fixed, *pairs))
