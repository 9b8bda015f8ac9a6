"""The published snapshot: a hash of its parts, and a stream of the changes to it."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from itertools import chain

from fairkeel.model.snapshot import FORMAT
from fairkeel.store import lease
from fairkeel.store.connection import Connection
from fairkeel.store.errors import NewerFormat

HASH_KEY = "fairkeel:snapshot"
STREAM_KEY = "fairkeel:changes"
STREAM_LENGTH = 64
BULK_TIMEOUT_S = 10.0

# Beyond these a change is announced without its parts: they bound the stream's memory, and keep
# XADD within the number of arguments that a script can unpack.
MAX_DELTA_PARTS = 1000
MAX_DELTA_CHARS = 256 * 1024

# Lua's numbers hold integers exactly only up to here.
_MAX_VERSION = 2**53

_READ_HEAD = """
if redis.call("TYPE", KEYS[1]).ok ~= "hash" then return false end
return redis.call("HGET", KEYS[1], "head")
"""

_READ_ALL = """
if redis.call("TYPE", KEYS[1]).ok ~= "hash" then return {} end
return redis.call("HGETALL", KEYS[1])
"""

# Redis does not roll a script back, so whatever could fail is settled before the first write.
_WRITE = """
local hash, stream, lease = KEYS[1], KEYS[2], KEYS[3]
local holder, replaces, length, head, base = unpack(ARGV, 1, 5)
if redis.pcall("GET", lease) ~= holder then return 0 end

local is_hash = redis.call("TYPE", hash).ok == "hash"
if (is_hash and redis.call("HGET", hash, "head") or "") ~= replaces then return 0 end
if not is_hash then redis.call("DEL", hash) end
if redis.call("TYPE", stream).ok ~= "stream" then redis.call("DEL", stream) end

redis.call("XADD", stream, "MAXLEN", length, "*", "head", head, "base", base,
    unpack(ARGV, 6, base == "" and 5 or #ARGV))
for i = 6, #ARGV, 2 do
    if ARGV[i + 1] == "" then
        redis.call("HDEL", hash, ARGV[i])
    else
        redis.call("HSET", hash, ARGV[i], ARGV[i + 1])
    end
end
redis.call("HSET", hash, "head", head)
return 1
"""


@dataclass(frozen=True)
class Head:
    format: int
    version: int
    digest: str
    publisher: str
    overrides: int = 0  # the revision of those that it carries

    def encode(self) -> str:
        return json.dumps(asdict(self), separators=(",", ":"))


@dataclass(frozen=True)
class Stored:
    """What the hash holds. `head` is None if it is missing or damaged."""

    head_text: str
    head: Head | None
    parts: Mapping[str, str]


class SnapshotStore:
    """Both reads raise NewerFormat, so nothing can be built on a snapshot that we cannot judge."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    async def read_head(self) -> Head | None:
        return _decode(await self._connection.call("EVAL", _READ_HEAD, 1, HASH_KEY) or "")

    async def read(self) -> Stored:
        flat = await self._connection.call("EVAL", _READ_ALL, 1, HASH_KEY, timeout_s=BULK_TIMEOUT_S)
        parts = dict(zip(flat[::2], flat[1::2], strict=True))
        text = parts.pop("head", "")
        return Stored(text, _decode(text), parts)

    async def write(
        self, head: Head, *, replaces: str, base: str, changes: Mapping[str, str]
    ) -> bool:
        """Applies `changes` ("" removes a part) and announces them, in one step.

        `base` is the digest that they apply to, or "" to have proxies fetch everything. Nothing
        is written, and the result is False, unless `head.publisher` holds the lease and the
        stored head's text is still `replaces`.
        """
        if len(changes) > MAX_DELTA_PARTS or sum(map(len, changes.values())) > MAX_DELTA_CHARS:
            base = ""
        keys = (HASH_KEY, STREAM_KEY, lease.KEY)
        fixed = (head.publisher, replaces, STREAM_LENGTH, head.encode(), base)
        pairs = chain.from_iterable(changes.items())
        written = await self._connection.call(
            "EVAL", _WRITE, len(keys), *keys, *fixed, *pairs, timeout_s=BULK_TIMEOUT_S
        )
        return bool(written)


def _decode(text: str) -> Head | None:
    try:
        fields = json.loads(text)
    except (ValueError, RecursionError):
        return None
    match fields:
        case {"format": int(found)} if found > FORMAT:
            raise NewerFormat("a snapshot", found, FORMAT)
        case {
            "format": int(found),
            "version": int(version),
            "digest": str(digest),
            "publisher": str(publisher),
        } if 0 < version < _MAX_VERSION:
            revision = fields.get("overrides")
            return Head(found, version, digest, publisher, revision if type(revision) is int else 0)
    return None
