"""How far a change has come through the fleet."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from fairkeel.model.fleet import Fleet, Proxy
from fairkeel.model.problem import shortened, some
from fairkeel.model.weights import Target

_MOST_NAMED = 5


@dataclass(frozen=True)
class Pending:
    """What a change still waits for."""

    reason: str
    proxies: tuple[Proxy, ...] = ()  # those that do not serve it yet
    endpoints: Mapping[Target, Mapping[str, int]] = field(default_factory=dict)  # open, by proxy


def pending(
    fleet: Fleet,
    version: int | None,
    draining: Collection[Target] = (),
    removed: Collection[Target] = (),
) -> Pending | None:
    """None once every proxy serves `version`, and has nothing open to the `draining` endpoints.

    Proxies do not call an endpoint draining once it is `removed` from the configuration, so for
    those every attempt to the address counts.
    """
    if version is None:
        return Pending("no control plane has published it", fleet.proxies)
    if not fleet.proxies:
        return Pending("no proxy reports to Redis")

    behind = tuple(proxy for proxy in fleet.proxies if proxy.version < version)
    busy = {}
    for target in draining:
        counts = {it.name: _open(it, target, target in removed) for it in fleet.proxies}
        if any(counts.values()):
            busy[target] = {name: count for name, count in counts.items() if count}

    reasons = []
    if behind:
        reasons.append(f"snapshot {version} is not yet on {_some([it.name for it in behind])}")
    if busy:
        totals = [f"{target} ({sum(counts.values())})" for target, counts in busy.items()]
        reasons.append(f"requests are still open to {_some(totals)}")
    if not fleet.complete:
        reasons.append("some proxies may not have reported yet")
    return Pending("; ".join(reasons), behind, busy) if reasons else None


def _open(proxy: Proxy, target: Target, is_removed: bool) -> int:
    count = proxy.draining.get(target.backend, {}).get(target.endpoint, 0)
    return max(count, proxy.active.get(target.endpoint, 0)) if is_removed else count


def _some(names: Sequence[str]) -> str:
    return some([shortened(it) for it in names], _MOST_NAMED)
