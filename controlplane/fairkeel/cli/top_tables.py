"""The tables of `fairkeel top`, each with trouble first and then the busiest."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import islice
from typing import Any

from fairkeel.cli import status_view
from fairkeel.cli.budget_view import BUDGET_TITLES, budget_row
from fairkeel.cli.columns import time_left
from fairkeel.cli.policy_view import refusals
from fairkeel.cli.top_watch import Key, Watch

# Rows are ranked over so many readings, or they would jump about.
_RECENT = 10
_CERTIFICATE_NOTICE = timedelta(days=14)
_URGENCY = {"red": 0, "yellow": 1}


@dataclass(frozen=True)
class Graph:
    values: Sequence[float | None]
    full: float


@dataclass(frozen=True)
class Row:
    names: str  # what the filter looks in
    cells: Sequence[object]
    colour: str = ""
    load: float = 0


@dataclass(frozen=True)
class Table:
    titles: Sequence[str]
    alignments: str
    rows: Sequence[Row]


def tables(watch: Watch, wanted: str) -> list[Table]:
    """Those that have a row with every word of `wanted` in its names, in any letter case."""
    words = wanted.casefold().split()

    def chosen(rows: Iterable[Row]) -> list[Row]:
        found = (row for row in rows if all(word in row.names.casefold() for word in words))
        return sorted(found, key=lambda row: (_URGENCY.get(row.colour, 2), -row.load))

    levels = ("Levels", "Held", "Nominal", "Waiting", "Queue", "Refused", "")
    every = [
        # A filter hides no problem: it may be the reason why a name is missing.
        Table(("Problems",), "<", sorted(_problems(watch), key=lambda it: _URGENCY[it.colour])),
        Table(("Endpoints", "", "Weight", "Active", "Load", ""), "<<>><<", chosen(_ends(watch))),
        Table(levels, "<>>><><", chosen(_levels(watch))),
        Table(("Flows", "Level", "Held", "Waiting"), "<<>>", chosen(_flows(watch))),
        Table(("Budgets", *BUDGET_TITLES, "Use", ""), "<<>>>><<", chosen(_budgets(watch))),
        Table(("Proxies", "Snapshot", "Active", ""), "<>><", chosen(_proxies(watch))),
    ]
    return [table for table in every if table.rows]


def _problems(watch: Watch) -> Iterator[Row]:
    lines = [
        (f"{label}: {text}", it) for label, text, it in status_view.summary(watch.status) if it
    ]
    lines += status_view.complaints(watch.status)
    for standby in watch.status["standbys"]:
        if standby["differs"]:
            lines.append((f"Standby {status_view.describe_standby(standby)}", "yellow"))
    if watch.error and not watch.is_failing:
        lines.append((f"Budgets: {watch.error}", "yellow"))
    if budgets := watch.budgets:
        if budgets["budgets"] and not budgets["allocating"]:
            lines.append(("Budgets: no control plane divides them", "red"))
        lines += [(f"Budgets: {it}", "yellow") for it in budgets["warnings"]]
    lines += [*_unserved(watch.status["backends"]), *_expiring(watch.status["certificates"])]
    return (Row("", (text,), colour) for text, colour in lines)


def _unserved(backends: Any) -> Iterator[tuple[str, str]]:
    """A line for all, since services that are scaled to zero may be most of a cluster."""
    empty, drained = [], []
    for name, backend in backends.items():
        if not backend["endpoints"]:
            empty.append(name)
        elif not any(it["weight"] for it in backend["endpoints"].values()):
            drained.append(name)
    if drained:
        yield f"Every weight is 0: {status_view.some(drained)}", "red"
    if empty:
        yield f"No endpoints: {status_view.some(empty)}", "red"


def _expiring(certificates: Any) -> Iterator[tuple[str, str]]:
    for it in certificates:
        left = datetime.fromisoformat(it["expires"]) - datetime.now(UTC)
        subject = f"The certificate for {status_view.some(it['names']) or 'no name'}"
        if left <= timedelta(0):
            yield f"{subject} has expired", "red"
        elif left < _CERTIFICATE_NOTICE:
            yield f"{subject} expires in {time_left(left.total_seconds())}", "yellow"


def _ends(watch: Watch) -> Iterator[Row]:
    numbers = status_view.proxy_numbers(watch.status)
    for name, backend in watch.status["backends"].items():
        series = {it: watch.series[Key("active", name, it)] for it in backend["endpoints"]}
        if not series:
            yield Row(name, (name, "", "", "", "", "no endpoints"))
        # One scale for a backend, so that its endpoints can be compared.
        full = max(map(_peak, series.values()), default=0)
        for address, it in backend["endpoints"].items():
            notes = sorted(
                status_view.endpoint_notes(address, it, numbers), key=lambda note: note[1] != "red"
            )
            active = "?" if it["active"] is None else it["active"]
            graph, note = Graph(series[address], full), "; ".join(text for text, _ in notes)
            cells = (name, address, it["weight"], active, graph, note)
            colour = notes[0][1] if notes else ""
            yield Row(f"{name}/{address}", cells, colour, sum(_recent(series[address])))


def _levels(watch: Watch) -> Iterator[Row]:
    for owner, policy in (watch.status["policies"] or {}).items():
        for name, it in policy["levels"].items():
            waiting = watch.series[Key("waiting", owner, name)]
            is_refusing = any(_recent(watch.series[Key("refused", owner, name)]))
            notes = (
                "dry run" * policy["dryRun"],
                "exempt" * it["exempt"],
                refusals(it["refused"]),
            )
            cells = (
                f"{owner}/{name}",
                it["held"],
                "-" if it["nominal"] is None else it["nominal"],
                it["waiting"],
                Graph(waiting, _peak(waiting)),
                sum(it["refused"].values()),
                "; ".join(filter(None, notes)),
            )
            colour = "red" if is_refusing else "yellow" if any(_recent(waiting)) else ""
            yield Row(f"{owner}/{name}", cells, colour, it["held"] + it["waiting"])


def _flows(watch: Watch) -> Iterator[Row]:
    for owner, policy in (watch.status["policies"] or {}).items():
        for name, level in policy["levels"].items():
            # Without `fairBy` all requests are one flow, which would only repeat the level.
            has_keys = any(it["key"] != "-" for it in level["flows"])
            for it in level["flows"] if has_keys else ():
                cells = (it["key"], f"{owner}/{name}", it["held"], it["waiting"])
                yield Row(f"{it['key']} {owner}/{name}", cells, "", it["held"] + it["waiting"])


def _budgets(watch: Watch) -> Iterator[Row]:
    if not watch.budgets:
        return
    users = defaultdict(list)
    consumers = [(it["name"], it) for it in watch.budgets["consumers"]]
    for user, claim in [*watch.budgets["backends"].items(), *consumers]:
        for name, cost in claim["uses"].items():
            users[name].append(((claim["running"] or 0) * cost, user))
    for name, it in watch.budgets["budgets"].items():
        heaviest = sorted(users[name], reverse=True)
        note = ", ".join(f"{user} {use:g}" for use, user in heaviest[:3] if use)
        cells = (*budget_row(name, it), Graph(watch.series[Key("use", name)], it["limit"]), note)
        use, demand = it["use"] or 0, it["demand"] or 0
        colour = "red" if use > it["limit"] else "yellow" if demand > it["limit"] else ""
        names = " ".join([name, *(user for _, user in heaviest)])
        yield Row(names, cells, colour, demand / (it["limit"] or 1))


def _proxies(watch: Watch) -> Iterator[Row]:
    for number, name, version, active, note in status_view.proxy_rows(watch.status):
        yield Row(name, (f"{number} {name}", version, active, note), note and "yellow", active)


def _recent(values: Sequence[float | None]) -> list[float]:
    """Newest first."""
    return [it for it in islice(reversed(values), _RECENT) if it is not None]


def _peak(values: Iterable[float | None]) -> float:
    return max(filter(None, values), default=0)
