"""Plays one schedule to several contenders at once, each on endpoints of its own."""

from e2e.bench import load
from e2e.bench.tasks import gather


async def race(lab, entries, start_endpoints, schedule, *, workers):
    """`entries` are pairs of a contender and its number of replicas. Returns outcomes by entry."""

    async def start(contender, replicas):
        endpoints = await start_endpoints(part)
        proxies = await contender.start_replicas(part, endpoints, replicas, workers=workers)
        return [proxy.url for proxy in proxies]

    async with lab.part() as part:
        fleets = await gather(start(*entry) for entry in entries)
        played = await load.together(*(load.play(schedule, urls) for urls in fleets))
    return dict(zip(entries, played, strict=True))
