"""The use of the flow policies, summed over what the proxies report.

The figures are only shown, so a damaged one counts as 0, and hides none of the others.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

REFUSALS = ("queue-full", "concurrency-limit", "time-out")
FLOWS_SHOWN = 5

_Report = Mapping[str, object]


def sum_policies(reports: Iterable[object]) -> dict[str, object]:
    """Each report is one proxy's `policies`, unchecked."""
    return {name: _policy(parts) for name, parts in _by_name(reports).items()}


def _policy(parts: Sequence[_Report]) -> dict[str, object]:
    levels = _by_name(part.get("levels") for part in parts)
    return {
        "dryRun": any(part.get("dry_run") is True for part in parts),
        "proxies": len(parts),
        "seats": _limit(parts, "seats"),
        "held": _sum(parts, "held"),
        "levels": {name: _level(each) for name, each in levels.items()},
    }


def _level(parts: Sequence[_Report]) -> dict[str, object]:
    refused = [it for part in parts if isinstance(it := part.get("refused"), dict)]
    return {
        "exempt": any(part.get("exempt") is True for part in parts),
        **{name: _limit(parts, name) for name in ("nominal", "reserved", "most")},
        **{name: _sum(parts, name) for name in ("held", "waiting", "admitted", "queued")},
        "refused": {reason: _sum(refused, reason) for reason in REFUSALS},
        "flows": _heaviest(part.get("flows") for part in parts),
    }


def _heaviest(lists: Iterable[object]) -> list[dict[str, object]]:
    by_key = defaultdict(list)
    for flows in lists:
        for flow in flows if isinstance(flows, list) else ():
            if isinstance(flow, dict) and isinstance(flow.get("key"), str):
                by_key[flow["key"]].append(flow)
    uses = [(key, _sum(each, "held"), _sum(each, "waiting")) for key, each in by_key.items()]
    uses.sort(key=lambda use: (-use[1] - use[2], use[0]))
    return [
        {"key": key, "held": held, "waiting": waiting} for key, held, waiting in uses[:FLOWS_SHOWN]
    ]


def _by_name(maps: Iterable[object]) -> dict[str, list[_Report]]:
    found: defaultdict[str, list[_Report]] = defaultdict(list)
    for each in maps:
        for name, part in each.items() if isinstance(each, dict) else ():
            if isinstance(part, dict):
                found[name].append(part)
    return dict(sorted(found.items()))


def _limit(parts: Sequence[_Report], name: str) -> int | None:
    """If one proxy has no limit, neither has the fleet."""
    return None if any(part.get(name) is None for part in parts) else _sum(parts, name)


def _sum(parts: Iterable[_Report], name: str) -> int:
    values = (part.get(name) for part in parts)
    return sum(value for value in values if type(value) is int and 0 <= value < 2**53)
