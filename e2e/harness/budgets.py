"""Three proxies under one control plane, and what the backends saw of them."""

import asyncio
import contextlib

import aiohttp
from prometheus_client.parser import text_string_to_metric_families

from e2e.harness.admission import Watch, one_level
from e2e.harness.control import backend
from e2e.harness.process import FAIRKEEL
from e2e.harness.waiting import settles, until


def sharing(echo, budgets=None, policies=None, **backends):
    """Each backend takes the paths under its name. All lead to one echo, which so sees the sum."""
    return {
        "version": 1,
        "routes": [{"path": f"/{name}", "backend": name} for name in backends],
        "backends": {name: backend([echo], **it) for name, it in backends.items()},
        "budgets": budgets or {},
        "flowPolicies": policies or {},
    }


def patiently(echo, budgets, **backends):
    """Waiters outlast a slow test, and there are more seats than it needs."""
    policies = {"patient": {"seats": 3000, **one_level()}}
    backends = {name: it | {"flowPolicy": "patient"} for name, it in backends.items()}
    return sharing(echo, budgets, policies, **backends)


def meter(echo, **costs):
    """Its `peak` is the most that the backends' open requests have cost together."""
    return Watch(echo, width=lambda visit: costs.get(_backend_of(visit), 0))


def _backend_of(visit):
    return visit.target.partition("?")[0].split("/")[1]


def ask(proxy, path, count=1, tag=None):
    """Starts requests that the backend holds, by default under their backend's name."""
    return [proxy.begin(f"{path}?hold={tag or path.split('/')[1]}") for _ in range(count)]


async def hang_up(tasks):
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)


async def finish(echo, tasks):
    """Lets held requests through as they come, and returns the statuses that were answered."""

    def are_done():
        echo.release()
        return all(task.done() for task in tasks)

    await until(are_done)
    return {task.result().status for task in tasks}


async def budgets_of(control):
    with contextlib.suppress(aiohttp.ClientError):
        return (await control.request("/v1/budgets")).echo
    return {}


async def figures(control, group, name, **expected):
    """Waits until `GET /v1/budgets` has these figures for a budget or a backend."""

    async def found():
        shown = (await budgets_of(control)).get(group, {}).get(name, {})
        return {field: shown.get(field) for field in expected}

    await settles(found, expected)


async def metrics_of(control, *prefixes):
    """Values by series, as in `name{label="value"}`."""
    found = {}
    with contextlib.suppress(aiohttp.ClientError):
        text = (await control.request("/metrics")).body.decode()
        for family in text_string_to_metric_families(text):
            for it in family.samples:
                labels = ",".join(f'{name}="{value}"' for name, value in it.labels.items())
                if it.name.startswith(prefixes or ""):
                    found[f"{it.name}{{{labels}}}" if labels else it.name] = it.value
    return found


async def demand_is(control, name, expected, part=""):
    async def demand():
        return (await metrics_of(control)).get(f'fairkeel_backend_demand{part}{{backend="{name}"}}')

    await settles(demand, expected)


class Fleet:
    def __init__(self, lab):
        self.lab = lab

    async def start(self, config):
        self.config = config
        self.redis = await self.lab.redis()
        self.control = self.lab.control(config, self.redis.url)
        self.proxies = await asyncio.gather(*(self.new_proxy() for _ in range(3)))
        return self

    async def new_proxy(self):
        return await self.lab.proxy(self.redis.url, workers=2, control=self.control)

    async def standby(self):
        standby = self.lab.control(self.config, self.redis.url)
        await until(lambda: budgets_of(standby))
        return standby

    def ask(self, path, each, tag=None):
        return [task for proxy in self.proxies for task in ask(proxy, path, each, tag)]

    @contextlib.asynccontextmanager
    async def flood(self, *paths, clients=3, proxies=None):
        """Keeps short requests going through each proxy; yields each one's lists of replies."""
        async with contextlib.AsyncExitStack() as stack:
            yield [
                await stack.enter_async_context(proxy.load(clients, f"{path}?delay=0.05"))
                for proxy in proxies or self.proxies
                for path in paths
            ]

    def command(self, *words, admins=None):
        """`fairkeel budget`, started."""
        flags = [word for it in admins or [self.control] for word in ("--admin", it.address)]
        return self.lab.process([*FAIRKEEL, "budget", words[0], *flags, *words[1:]]).start()


async def all_advance(replies, by=5):
    """Waits until every one of the lists has grown."""
    before = [len(each) for each in replies]
    await until(lambda: all(len(it) >= n + by for it, n in zip(replies, before, strict=True)))


def statuses(replies):
    return {reply.status for each in replies for reply in each}
