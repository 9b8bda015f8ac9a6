"""Load. In an open loop, requests leave on a seeded schedule, however slowly others return."""

import asyncio
import gc
import random
import time
from dataclasses import dataclass, field, replace

import aiohttp

from e2e.bench.tasks import gather

TIMEOUT_S = 60
BACK_OFF_S = 1
APART_S = 0.013


@dataclass(frozen=True)
class Request:
    at_s: float
    target: str = "/"
    headers: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Outcome:
    request: Request
    status: int | None  # None: no whole answer came
    endpoint: str | None
    # From the scheduled time, so that a stalled generator cannot hide a queue.
    latency_s: float
    sent_late_s: float


def poisson(rate_per_s, duration_s, *, seed, target=lambda rng: "/"):
    """A schedule of requests; `target` draws each one's path and query."""
    rng = random.Random(seed)
    schedule, at_s = [], 0.0
    while (at_s := at_s + rng.expovariate(rate_per_s)) < duration_s:
        schedule.append(Request(at_s, target(rng)))
    return schedule


async def play(schedule, urls):
    """Send each request to one of `urls`, at random. Returns the outcomes in schedule order."""
    rng = random.Random(1)
    async with _session() as session, asyncio.TaskGroup() as group:
        start, tasks = time.monotonic(), []
        for request in schedule:
            await asyncio.sleep(start + request.at_s - time.monotonic())
            tasks.append(group.create_task(_send(session, rng.choice(urls), request, start)))
    return [task.result() for task in tasks]


async def crowd(requests, duration_s, url):
    """A closed loop: a client for each request, which repeats it from its time until the end."""

    async def client(request):
        await asyncio.sleep(request.at_s)
        while (at_s := time.monotonic() - start) < duration_s:
            outcomes.append(
                outcome := await _send(session, url, replace(request, at_s=at_s), start)
            )
            if outcome.status != 200:
                await asyncio.sleep(BACK_OFF_S)

    async with _session() as session, asyncio.TaskGroup() as group:
        start, outcomes = time.monotonic(), []
        for request in requests:
            group.create_task(client(request))
    return outcomes


async def together(*loads):
    """Run loads at once, a little apart, so that equal schedules do not queue in the generator."""

    async def after(delay_s, load):
        await asyncio.sleep(delay_s)
        return await load

    gc.collect()
    gc.disable()  # a full collection would show up as latency
    try:
        return await gather(after(index * APART_S, load) for index, load in enumerate(loads))
    finally:
        gc.enable()


def _session():
    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0), timeout=aiohttp.ClientTimeout(total=TIMEOUT_S)
    )


async def _send(session, url, request, start):
    due, sent = start + request.at_s, time.monotonic()
    try:
        async with session.get(url + request.target, headers=request.headers) as response:
            await response.read()
            status, endpoint = response.status, response.headers.get("X-Echo-Name")
    except (aiohttp.ClientError, TimeoutError):
        status = endpoint = None
    return Outcome(request, status, endpoint, time.monotonic() - due, sent - due)
