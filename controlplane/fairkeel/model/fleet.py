"""What the proxies say about themselves. Anything may stand in a report, so each is checked."""

import json
import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from fairkeel.model.decoding import read_count, read_map

# By this age of the reports' hash, every running proxy has had its chance to write to it.
COMPLETE_AFTER_MS = 2500


@dataclass(frozen=True)
class Proxy:
    id: str
    name: str  # unique in its fleet
    version: int = 0  # of the oldest snapshot that a worker serves; 0 if unknown
    active: Mapping[str, int] = field(default_factory=dict)  # by address
    # These three are by backend, and then by endpoint, address and address.
    draining: Mapping[str, Mapping[str, int]] = field(default_factory=dict)
    out: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    resolved: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    policies: object = None  # for `sum_policies`, which checks it
    problems: Mapping[str, str] = field(default_factory=dict)  # as in its /status


@dataclass(frozen=True)
class Fleet:
    proxies: tuple[Proxy, ...] = ()  # the live ones, by name
    complete: bool = False


def parse_fleet(now_ms: int, fields: Mapping[str, str]) -> Fleet:
    """Damage errs towards waiting: it never makes a proxy look dead, up to date or drained."""
    since, alive = _load(fields.get("since")), _load(fields.get("alive"))
    proxies = [
        _proxy(proxy_id, _load(fields.get(f"about:{proxy_id}")))
        for proxy_id, dead_at in (alive.items() if isinstance(alive, dict) else ())
        if now_ms < _time(dead_at)
    ]
    # For a moment, a restarted proxy may stand beside its predecessor.
    uses = Counter(proxy.name for proxy in proxies)
    proxies = [
        it if uses[it.name] == 1 else replace(it, name=f"{it.name} ({it.id})") for it in proxies
    ]
    return Fleet(
        proxies=tuple(sorted(proxies, key=lambda proxy: proxy.name)),
        complete=now_ms - _time(since) >= COMPLETE_AFTER_MS,
    )


def _proxy(proxy_id: str, about: object) -> Proxy:
    if not isinstance(about, dict):
        return Proxy(proxy_id, proxy_id)
    name = about["name"] if isinstance(about.get("name"), str) and about["name"] else proxy_id
    try:
        return Proxy(
            id=proxy_id,
            name=name,
            version=read_count(about.get("version", 0)),
            active=read_map(about.get("active"), read_count),
            draining=read_map(about.get("draining"), lambda inner: read_map(inner, read_count)),
            out=read_map(about.get("out"), lambda inner: read_map(inner, _text)),
            resolved=read_map(about.get("resolved"), lambda inner: read_map(inner, _text)),
            policies=about.get("policies"),
            problems=read_map(about.get("problems"), _text),
        )
    except ValueError:
        return Proxy(proxy_id, name)


def _load(text: str | None) -> object:
    try:
        return json.loads(text or "null")
    except (ValueError, RecursionError):
        return None


def _time(value: object) -> float:
    """What is not a time has not come yet."""
    return value if isinstance(value, int | float) and 0 <= value < 2**53 else math.inf


def _text(value: object) -> str:
    if not isinstance(value, str):
        raise ValueError("not text")
    return value
