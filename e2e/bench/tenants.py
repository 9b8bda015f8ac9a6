"""Proxies that limit one endpoint to a number of seats, and the tenants who compete for them."""

import random

import aiohttp

from e2e.bench import backends, load
from e2e.bench.contenders import FAIRKEEL, HAPROXY
from e2e.bench.tasks import gather

WORKERS = 4
PROCESSES = (
    f"Fairkeel has {WORKERS} workers. HAProxy has one thread, which favours it: with more, it "
    "overshoots `maxconn`, and its queue is slower when threads outnumber cores."
)
RAMP_S = 0.5
# Longer than any crowd, so that Fairkeel queues everyone, as HAProxy does.
LONG_QUEUE = {"queueLengthLimit": 1000}
BY_OPEN_REQUESTS = """
    stick-table type string size 1k expire 1m store conn_cur
    http-request track-sc0 req.hdr(x-org)
    http-request set-priority-class sc0_conn_cur
"""


def limited_haproxy(name, most):
    return HAPROXY.but(name, each_server=f"maxconn {most}", threads=1)


def contenders(policy):
    """Fairkeel, then HAProxy with the same limit: plain, and with priorities."""
    plain = limited_haproxy("HAProxy `maxconn`", policy["seats"])
    tuned = plain.but("HAProxy `maxconn`, with priorities", rules=BY_OPEN_REQUESTS)
    return [FAIRKEEL.but("Fairkeel", policy=policy), plain, tuned]


def request(org, service_s, *, user="only", at_s=0):
    return load.Request(at_s, f"/?delay={service_s}", {"X-Org": org, "X-User": user})


def clients(count, org, service_s, *, user="only"):
    """For `load.crowd`. They start at random times, or seats would come free in waves."""
    rng = random.Random(f"{org} {user}")
    return [request(org, service_s, user=user, at_s=rng.random() * RAMP_S) for _ in range(count)]


async def compete(lab, policy, *loads):
    """Plays each `load(url)` to all contenders at once.

    Returns, by contender, the outcomes of each load, and the most requests that ran at once.
    """

    async def start(contender):
        endpoints = await backends.slow(part, 1)
        return endpoints[0], await contender.start(part, endpoints, workers=WORKERS)

    entries = contenders(policy)
    async with lab.part() as part:
        started = await gather(map(start, entries))
        played = await load.together(
            *(gather([play(proxy.url) for play in loads]) for _, proxy in started)
        )
        peaks = await gather(_peak(endpoint) for endpoint, _ in started)
    return dict(zip(entries, played, strict=True)), dict(zip(entries, peaks, strict=True))


async def _peak(endpoint):
    async with aiohttp.request("GET", f"http://{endpoint}/_echo") as response:
        return (await response.json())["peak"]


def seat_time_s(outcomes, service_s, start_s, end_s):
    """The service that fell between the two times, counted back from each answer."""
    ends_s = [each.request.at_s + each.latency_s for each in outcomes if each.status == 200]
    return sum(max(0, min(at_s, end_s) - max(at_s - service_s, start_s)) for at_s in ends_s)
