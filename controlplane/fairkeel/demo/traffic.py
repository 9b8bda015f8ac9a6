"""Sends the demo's requests, and measures them as their clients see them."""

import asyncio
import math
import random
import time
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

import aiohttp

from fairkeel.runtime.tasks import Job

RECENT_S = 30
# Bounds what piles up when an edit leaves too little capacity.
_MOST_OPEN = 100


@dataclass
class Tally:
    answered: int = 0
    failed: int = 0
    _times: deque[tuple[float, float]] = field(default_factory=lambda: deque(maxlen=2000))

    def record(self, began: float, *, ok: bool) -> None:
        if ok:
            self.answered += 1
            now = time.monotonic()
            self._times.append((now, now - began))
        else:
            self.failed += 1

    def recent(self) -> list[float]:
        """The seconds that the latest answers took."""
        since = time.monotonic() - RECENT_S
        return [took for ended, took in self._times if ended > since]


@dataclass(frozen=True)
class Client:
    session: aiohttp.ClientSession
    url: str

    async def get(self, target: str, tally: Tally, tenant: str = "anyone") -> bool:
        began = time.monotonic()
        try:
            request = self.session.get(
                self.url + target, headers={"X-Tenant": tenant}, allow_redirects=False
            )
            async with request as response:
                await response.read()
                ok = response.ok
        except (aiohttp.ClientError, TimeoutError):
            ok = False
        tally.record(began, ok=ok)
        return ok

    async def flood(
        self,
        path: str,
        tally: Tally,
        at_once: int,
        takes_s: float,
        tenant: str = "anyone",
        for_s: float = math.inf,
    ) -> None:
        """Keeps so many requests open, and lets the last ones end."""
        end = time.monotonic() + for_s

        async def one_after_another() -> None:
            while time.monotonic() < end:
                # Equal times would free every seat in the same instant.
                delay = takes_s * random.uniform(0.5, 1.5)
                if not await self.get(f"{path}?delay={delay:.3f}", tally, tenant):
                    await asyncio.sleep(1)  # a refusal comes at once, and the loop would spin

        await asyncio.gather(*(one_after_another() for _ in range(at_once)))


async def arrivals(per_s: float, requests: Callable[[], Iterable[Job]]) -> None:
    """Sends until cancelled. As with real users, arrivals do not wait for earlier answers."""
    running: set[asyncio.Task[object]] = set()
    async with asyncio.TaskGroup() as group:
        while True:
            for request in requests() if len(running) < _MOST_OPEN else ():
                running.add(task := group.create_task(request))
                task.add_done_callback(running.discard)
            await asyncio.sleep(random.expovariate(per_s))
