"""What `fairkeel top` knows: the last good reading, and the figures of those before it."""

from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from fairkeel.api.client import AdminClient, AdminError

READINGS_KEPT = 60


@dataclass(frozen=True)
class Reading:
    """`status` is None if the admin API gave no answer, and `budgets` also without Redis."""

    status: dict[str, Any] | None
    budgets: dict[str, Any] | None
    error: str | None = None


def read(client: AdminClient) -> Reading:
    status = None
    try:
        status = client.status()
        return Reading(status, client.budgets())
    except AdminError as error:
        return Reading(status, None, str(error))


class Key(NamedTuple):
    kind: str
    owner: str
    name: str = ""


@dataclass
class Watch:
    status: dict[str, Any] = field(default_factory=dict)
    budgets: dict[str, Any] | None = None
    error: str | None = None
    heard_at: float = 0
    is_failing: bool = False
    # Oldest first, with None where a reading is missing.
    series: dict[Key, deque[float | None]] = field(default_factory=dict)

    def take(self, reading: Reading, now: float) -> None:
        self.error, self.is_failing = reading.error, reading.status is None
        figures: Mapping[Key, float | None] = dict.fromkeys(self.series)
        if reading.status is not None:
            figures = dict(_figures(reading.status, reading.budgets, self.status))
            self.status, self.budgets, self.heard_at = reading.status, reading.budgets, now
        self.series = {key: self.series.get(key) or deque(maxlen=READINGS_KEPT) for key in figures}
        for key, value in figures.items():
            self.series[key].append(value)


def _figures(status: Any, budgets: Any, before: Any) -> Iterator[tuple[Key, float | None]]:
    for name, backend in status["backends"].items():
        for address, endpoint in backend["endpoints"].items():
            yield Key("active", name, address), endpoint["active"]
    for name, policy in (status["policies"] or {}).items():
        earlier = before["policies"][name]["levels"] if _is_comparable(name, status, before) else {}
        for level, figures in policy["levels"].items():
            rise = _refused(figures) - _refused(earlier.get(level, figures))
            yield Key("waiting", name, level), figures["waiting"]
            yield Key("refused", name, level), max(rise, 0)
    for name, budget in budgets["budgets"].items() if budgets else ():
        yield Key("use", name), budget["use"]


def _is_comparable(policy: str, *statuses: Any) -> bool:
    """Counters are sums over the proxies, and one that reloads leaves its own out for a moment."""
    if not all(policy in (it.get("policies") or ()) for it in statuses):
        return False
    sources = {
        (it["policies"][policy]["proxies"], *(proxy["id"] for proxy in it["fleet"]["proxies"]))
        for it in statuses
    }
    return len(sources) == 1


def _refused(level: Any) -> int:
    return sum(level["refused"].values())
