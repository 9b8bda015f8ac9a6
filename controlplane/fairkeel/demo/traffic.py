"""Light traffic in which a few requests cost far more than the rest."""

import asyncio
import random
from dataclasses import dataclass

import aiohttp

REQUESTS_PER_S = 20.0
COSTLY_SHARE = 0.1
COSTLY_S = 2.0
# Bounds what piles up when an edit leaves too little capacity.
MAX_OPEN = 200


@dataclass
class Totals:
    answered: int = 0
    failed: int = 0


def next_target(dice: random.Random) -> str:
    """A cheap request takes its endpoint's own time; a costly one names a longer time."""
    return f"/costly?delay={COSTLY_S:g}" if dice.random() < COSTLY_SHARE else "/cheap"


async def send_traffic(session: aiohttp.ClientSession, url: str, totals: Totals) -> None:
    """Sends until cancelled. As with real users, arrivals do not wait for earlier answers."""
    dice = random.Random()
    room = asyncio.Semaphore(MAX_OPEN)
    async with asyncio.TaskGroup() as group:
        while True:
            await room.acquire()
            request = group.create_task(_send(session, url + next_target(dice), totals))
            request.add_done_callback(lambda _: room.release())
            await asyncio.sleep(dice.expovariate(REQUESTS_PER_S))


async def _send(session: aiohttp.ClientSession, url: str, totals: Totals) -> None:
    try:
        async with session.get(url, allow_redirects=False) as response:
            await response.read()
            ok = response.ok
    except (aiohttp.ClientError, TimeoutError):
        ok = False
    if ok:
        totals.answered += 1
    else:
        totals.failed += 1
