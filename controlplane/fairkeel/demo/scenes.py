"""The demo's four stories. Each makes its own traffic, and reports only what was measured."""

import asyncio
import random
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from statistics import fmean
from typing import Any, NamedTuple, Protocol

from fairkeel.demo.stage import Pools
from fairkeel.demo.traffic import Client, Tally, arrivals
from fairkeel.runtime.tasks import Job


class Row(NamedTuple):
    label: str
    figures: str
    bar: float = 0  # from 0 to 1


@dataclass(frozen=True)
class Reading:
    """What the admin API says; empty where it gave no answer."""

    status: Mapping[str, Any]
    budgets: Mapping[str, Any]


class Scene(Protocol):
    title: str

    def jobs(self, client: Client) -> Iterator[Job]: ...

    def rows(self, reading: Reading) -> Iterator[Row]: ...


def all_scenes(pools: Pools) -> list[Scene]:
    return [Balancing(), Failure(pools), Tenants(), Budget(pools)]


class Balancing:
    title = "One request in ten is slow. Round robin puts quick ones in line behind it."
    _SLOW_S = 1.0
    _STUCK_S = 0.2

    def __init__(self) -> None:
        self._quick = {"round-robin": Tally(), "least-connections": Tally()}

    def jobs(self, client: Client) -> Iterator[Job]:
        def to_both() -> list[Job]:
            if random.random() < 0.1:
                return [client.get(f"/{it}?delay={self._SLOW_S}", Tally()) for it in self._quick]
            return [client.get(f"/{it}", tally) for it, tally in self._quick.items()]

        yield arrivals(12, to_both)

    def rows(self, reading: Reading) -> Iterator[Row]:
        for name, tally in self._quick.items():
            times = tally.recent()
            stuck = fmean([it > self._STUCK_S for it in times] or [0])
            figures = f"quick ones take {_mean(tally)}; {stuck:4.0%} over {self._STUCK_S} s"
            yield Row(name, figures, stuck)


class Failure:
    title = "One endpoint of three keeps breaking. It is ejected until it heals."
    # The seconds of each turn, and the share of requests that then get a 500.
    _TURNS = ((2, 0), (18, 1), (10, 0))

    def __init__(self, pools: Pools) -> None:
        self._tallies = {"no-ejection": Tally(), "ejection": Tally()}
        self._faulty = {name: pools[name][-1] for name in self._tallies}

    def jobs(self, client: Client) -> Iterator[Job]:
        yield arrivals(12, lambda: [client.get(f"/{n}", it) for n, it in self._tallies.items()])
        yield self._break_and_heal()

    async def _break_and_heal(self) -> None:
        while True:
            for seconds, fail_rate in self._TURNS:
                for echo in self._faulty.values():
                    echo.fail_rate = fail_rate
                await asyncio.sleep(seconds)

    def rows(self, reading: Reading) -> Iterator[Row]:
        for name, tally in self._tallies.items():
            echo, total = self._faulty[name], tally.answered + tally.failed
            endpoint = _at(reading.status, "backends", name, "endpoints", echo.address)
            health = "broken" if echo.fail_rate else "healthy"
            state = "?" if endpoint is None else "ejected" if endpoint["out"] else "in use"
            figures = f"{tally.failed:4} of {total:4} failed; now {health}, {state}"
            yield Row(name, figures, tally.failed / max(total, 1))


class Tenants:
    title = "A noisy tenant floods 4 seats. With fair queues the quiet one barely waits."

    def __init__(self) -> None:
        self._tallies = {name: (Tally(), Tally()) for name in ("first-come", "fair")}

    def jobs(self, client: Client) -> Iterator[Job]:
        def to_both() -> list[Job]:
            return [client.get(f"/{n}", quiet, "quiet") for n, (quiet, _) in self._tallies.items()]

        yield arrivals(2, to_both)
        for name, (_, noisy) in self._tallies.items():
            yield client.flood(f"/{name}", noisy, 30, 0.2, "noisy")

    def rows(self, reading: Reading) -> Iterator[Row]:
        means = {name: fmean(quiet.recent() or [0]) for name, (quiet, _) in self._tallies.items()}
        for name, (quiet, noisy) in self._tallies.items():
            figures = f"quiet takes {_mean(quiet)}; noisy {_mean(noisy)}"
            yield Row(name, figures, means[name] / (max(means.values()) or 1))


class Budget:
    title = "Two backends share one link's budget. What one leaves, the other gets."
    _FLOOD_S, _REST_S = 12, 8

    def __init__(self, pools: Pools) -> None:
        self._echoes = {name: pools[name][0] for name in ("video", "images")}

    def jobs(self, client: Client) -> Iterator[Job]:
        yield client.flood("/video", Tally(), 20, 1)
        yield self._come_and_go(client)

    async def _come_and_go(self, client: Client) -> None:
        while True:
            await client.flood("/images", Tally(), 20, 1, for_s=self._FLOOD_S)
            await asyncio.sleep(self._REST_S)

    def rows(self, reading: Reading) -> Iterator[Row]:
        """The limit and the costs can be edited. What runs is the endpoints' own count."""
        limit = _at(reading.budgets, "budgets", "link", "limit")
        if limit is None:
            yield Row("link", "the admin API reports no such budget")
            return
        total = 0
        for name, echo in self._echoes.items():
            cost = _at(reading.budgets, "backends", name, "uses", "link") or 0
            wanted = _at(reading.budgets, "backends", name, "demand") or 0
            total += (use := echo.active * cost)
            figures = f"{use:3g} = {echo.active:2} running x {cost:2g}; {wanted:2} want to"
            yield Row(name, figures, use / (limit or 1))
        yield Row("together", f"{total:3g} of {limit:g}", total / (limit or 1))


def _mean(tally: Tally) -> str:
    times = tally.recent()
    return f"{fmean(times) * 1000:4.0f} ms" if times else "   - ms"


def _at(document: Any, *path: str) -> Any:
    """None if an edit has removed it."""
    for key in path:
        document = (document or {}).get(key)
    return document
