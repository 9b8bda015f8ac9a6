"""The overrides: a hash with a format, a revision, and a field for each KIND/NAME."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain

from fairkeel.model.overrides import KINDS, Key, Override
from fairkeel.store.connection import Connection
from fairkeel.store.errors import NewerFormat

HASH_KEY = "fairkeel:overrides"
FORMAT = 1

_YEAR_9999_MS = 253_370_764_800_000

# No hash is revision 0. One with a damaged revision is 1, so that its entries still count.
_LOOK = """
local hash, format, revision = KEYS[1], 0, 0
local function number(name)
    local text = redis.call("HGET", hash, name) or ""
    return #text <= 15 and tonumber(text:match("^[1-9]%d*$") or "")
end
if redis.call("TYPE", hash).ok == "hash" then
    format, revision = number("format") or 0, number("revision") or 1
end
"""

_READ = (
    _LOOK
    + """
local time = redis.call("TIME")
local is_news = revision > 0 and revision ~= tonumber(ARGV[1])
return { time[1] * 1000 + math.floor(time[2] / 1000), format, revision,
    is_news and redis.call("HGETALL", hash) or {} }
"""
)

_WRITE = (
    _LOOK
    + """
if format > tonumber(ARGV[1]) or revision ~= tonumber(ARGV[2]) then return 0 end
if revision == 0 then redis.call("DEL", hash) end
redis.call("HSET", hash, "format", ARGV[1], "revision", ARGV[3])
for i = 4, #ARGV, 2 do
    if ARGV[i + 1] == "" then
        redis.call("HDEL", hash, ARGV[i])
    else
        redis.call("HSET", hash, ARGV[i], ARGV[i + 1])
    end
end
return 1
"""
)


@dataclass(frozen=True)
class StoredOverrides:
    """The fields stay text, so that kinds which only a later release knows are kept intact."""

    revision: int = 0
    fields: Mapping[str, str] = field(default_factory=dict)

    @cached_property
    def entries(self) -> Mapping[Key, Override | None]:
        """Those of known kinds, expired ones too. None marks a damaged one."""
        keys = {Key(*name.partition("/")[::2]): text for name, text in self.fields.items()}
        return {key: _decode(key, text) for key, text in keys.items() if key.kind in KINDS}

    def changed(self, revision: int, changes: Mapping[Key, Override | None]) -> "StoredOverrides":
        texts = {"/".join(key): _encode(it) if it else "" for key, it in changes.items()}
        merged = {**self.fields, **texts}
        return StoredOverrides(revision, {name: text for name, text in merged.items() if text})


class OverrideStore:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    async def read(self, known: StoredOverrides | None = None) -> tuple[StoredOverrides, int]:
        """The overrides and Redis's time. `known` is returned if its revision is the stored one."""
        now_ms, found, revision, flat = await self._connection.call(
            "EVAL", _READ, 1, HASH_KEY, known.revision if known else 0
        )
        if found > FORMAT:
            raise NewerFormat("overrides", found, FORMAT)
        if known and known.revision == revision:
            return known, now_ms
        fields = dict(zip(flat[::2], flat[1::2], strict=True))
        entries = {name: text for name, text in fields.items() if "/" in name}
        return StoredOverrides(revision, entries), now_ms

    async def replace(self, old: StoredOverrides, new: StoredOverrides) -> bool:
        """In one step. Nothing is written, and the result is False, unless Redis holds `old`."""
        changes = dict.fromkeys(old.fields.keys() - new.fields.keys(), "")
        changes.update(new.fields.items() - old.fields.items())
        fixed, pairs = (FORMAT, old.revision, new.revision), chain.from_iterable(changes.items())
        return bool(await self._connection.call("EVAL", _WRITE, 1, HASH_KEY, *fixed, *pairs))


def _encode(override: Override) -> str:
    expiry = {} if override.expires_ms is None else {"expires": override.expires_ms}
    return json.dumps({"value": override.value, **expiry}, separators=(",", ":"))


def _decode(key: Key, text: str) -> Override | None:
    try:
        entry = json.loads(text)
    except (ValueError, RecursionError):
        return None
    if not isinstance(entry, dict) or not KINDS[key.kind].accepts(key.name, entry.get("value")):
        return None
    expires = entry.get("expires")
    if expires is None or (type(expires) is int and expires < _YEAR_9999_MS):
        return Override(entry["value"], expires)
    return None
