"""Configurations with the flow policy "shop", and what a proxy and its backends say of it."""

from e2e.harness.client import tally
from e2e.harness.control import one_backend
from e2e.harness.waiting import settles, until


def policed(endpoints, policy, **settings):
    return one_backend(endpoints, flowPolicy="shop", **settings) | {
        "flowPolicies": {"shop": policy}
    }


def one_level(**settings):
    return {"priorityLevels": {"catch-all": {"queueTimeout": "1m"} | settings}}


def level(shares, **settings):
    return {"nominalConcurrencyShares": shares, "queueTimeout": "1m"} | settings


def by_path(**levels):
    """Each level takes the paths under its name, and catch-all has no shares."""
    return {
        "priorityLevels": {"catch-all": level(0)} | levels,
        "flowSchemas": [
            {"name": name, "priorityLevel": name, "match": [{"pathPrefix": f"/{name}"}]}
            for name in levels
        ],
    }


def refusal(reply):
    return reply.status, reply.headers.get("X-Fairkeel-Refusal")


async def levels_of(proxy, policy="shop"):
    """Empty while a new arbiter takes over."""
    return (await proxy.status(backends=False))["policies"].get(policy, {}).get("levels", {})


async def shows(proxy, name="catch-all", policy="shop", **expected):
    """Waits until /status has these figures for a level."""

    async def figures():
        shown = (await levels_of(proxy, policy)).get(name, {})
        return {field: shown.get(field) for field in expected}

    await settles(figures, expected)


async def is_at_rest(proxy):
    levels = await levels_of(proxy)
    return levels and not any(it["held"] or it["waiting"] for it in levels.values())


async def holds(echo, **expected):
    """Waits until the backend holds that many requests under each tag."""
    await settles(lambda: {tag: echo.held(tag) for tag in expected}, expected)


async def finish(requests, *echoes):
    """Releases held requests until all of these are answered, and tallies them."""

    def are_done():
        for echo in echoes:
            echo.release()
        return all(request.done() for request in requests)

    await until(are_done)
    return tally(request.result() for request in requests)


class Watch:
    """What some backends saw together: each request, and the most seats in use at once."""

    def __init__(self, *echoes, width=lambda visit: 1):
        self.visits = []
        self.peak = 0
        self._open = []
        self._width = width
        for echo in echoes:
            echo.on_request = self._note

    def _note(self, visit):
        self.visits.append(visit)
        self._open = [*(it for it in self._open if it.ended is None), visit]
        self.peak = max(self.peak, sum(map(self._width, self._open)))

    @property
    def paths(self):
        return [visit.target.partition("?")[0] for visit in self.visits]

    async def sees(self, count):
        await until(lambda: len(self.visits) >= count)
