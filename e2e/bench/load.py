"""Open-loop load: requests leave on a seeded schedule, however slowly earlier ones return."""

import asyncio
import gc
import math
import random
import time
from dataclasses import dataclass, field

import aiohttp


@dataclass(frozen=True)
class Request:
    at_s: float
    target: str = "/"
    headers: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Outcome:
    request: Request
    status: int | None  # None: no whole answer came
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


async def play(schedule, urls, *, timeout_s=30):
    """Send the schedule, to each of `urls` in turn. Returns the outcomes in its order."""

    async def send(request, url):
        due = start + request.at_s
        sent = time.monotonic()
        try:
            async with session.get(url + request.target, headers=request.headers) as response:
                await response.read()
                status = response.status
        except (aiohttp.ClientError, TimeoutError):
            status = None
        return Outcome(request, status, time.monotonic() - due, sent - due)

    async with aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0), timeout=aiohttp.ClientTimeout(total=timeout_s)
    ) as session:
        gc.collect()
        gc.disable()  # a full collection would show up as latency
        try:
            async with asyncio.TaskGroup() as group:
                start, tasks = time.monotonic(), []
                for index, request in enumerate(schedule):
                    await asyncio.sleep(start + request.at_s - time.monotonic())
                    tasks.append(group.create_task(send(request, urls[index % len(urls)])))
        finally:
            gc.enable()
    return [task.result() for task in tasks]


def percentile(values, percent):
    """By nearest rank, so the result is always a value that was seen."""
    return sorted(values)[max(math.ceil(len(values) * percent / 100), 1) - 1]
