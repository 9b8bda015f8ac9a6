"""Redis, a control plane, three proxies and their endpoints."""

import asyncio
import json

from e2e.harness.admission import one_level
from e2e.harness.control import backend
from e2e.harness.waiting import settles
from e2e.soak.backends import Endpoint, Meter
from e2e.soak.connection import Door
from e2e.soak.relay import Relay

WORKERS = 3
SEATS, BUDGET = 12, 100
COSTS = {"video": 10, "images": 5}
CONNECTIONS = 30  # of one client to the route with filters, on each proxy
CHURNING = ("plain", "seated", "video", "images")
_MEMBERS, _SPARES = 4, 2

_FILTERS = {
    "allow": ["127.0.0.0/8"],
    "rateLimit": {"perSecond": 100000, "connections": CONNECTIONS},
    "rewrite": "/inner$uri",
    "requestHeaders": {"X-Client": "$remote_addr"},
    "responseHeaders": {"X-Filtered": "yes"},
    "cors": True,
    "affinity": True,
}
_SETTINGS = {
    "plain": {},
    "filtered": {},
    "seated": {"flowPolicy": "shop"},
    "sockets": {"flowPolicy": "shop"},
    **{name: {"flowPolicy": "roomy", "uses": {"wan": cost}} for name, cost in COSTS.items()},
}


class Site:
    def __init__(self, lab):
        self.lab = lab
        self.meters = {"seats": Meter(SEATS), "budget": Meter(BUDGET)}
        metered = {name: (self.meters["budget"], cost) for name, cost in COSTS.items()}
        metered["seated"] = (self.meters["seats"], 1)
        # The first of each list are the backend's members.
        self.endpoints = {
            name: [
                lab.keep(Endpoint(name, *metered.get(name, ()))) for _ in range(_MEMBERS + _SPARES)
            ]
            for name in _SETTINGS
        }

    async def start(self):
        for name in self.endpoints:
            for endpoint in self.members(name):
                await endpoint.start()
        lab = self.lab
        self.redis = await lab.redis()
        self.control = lab.control(self.config(), self.redis.url)
        self.relays = [Relay(lab, self.redis.port) for _ in range(3)]
        self.proxies = await asyncio.gather(
            *(lab.proxy(relay.url, workers=WORKERS) for relay in self.relays)
        )
        self.doors = [Door(proxy.address) for proxy in self.proxies]
        await self.is_whole()
        return self

    def members(self, name):
        return self.endpoints[name][: None if name == "everyone" else _MEMBERS]

    def config(self):
        # A proxy with no grant has its requests wait out a whole fault.
        patient = {"fairBy": "header:X-Tenant", **one_level(queueLengthLimit=200)}
        return {
            "version": 1,
            "routes": [
                {"path": f"/{name}", "backend": name} | (_FILTERS if name == "filtered" else {})
                for name in self.endpoints
            ],
            "backends": {
                name: backend(self.members(name), **_SETTINGS.get(name, {}))
                for name in self.endpoints
            },
            "flowPolicies": {"shop": {"seats": SEATS} | patient, "roomy": {"seats": 999} | patient},
            "budgets": {"wan": {"limit": BUDGET}},
        }

    async def replace_an_endpoint(self, name, place):
        """It crashes before any proxy knows, and a spare takes over."""
        endpoints = self.endpoints[name]
        await endpoints[_MEMBERS].start()
        endpoints.append(endpoints.pop(place % _MEMBERS))
        await endpoints[-1].close()
        self.control.write(self.config())

    async def list_every_endpoint(self):
        """The status shows the counts of members only."""
        self.endpoints["everyone"] = [it for each in self.endpoints.values() for it in each]
        self.control.write(self.config())
        await self.is_whole()

    def saved(self, index, name="snapshot.json"):
        return self.proxies[index].state / "proxy/work/saved" / name

    def grant(self, index):
        """The last that a proxy has saved: its epoch, and its amount of each limit."""
        grant = json.loads(
            json.loads(self.saved(index, "snapshot.json.grant").read_text())["grant"]
        )
        return grant["epoch"], {
            "seats": grant["policies"].get("shop", {}).get("seats", 0),
            "budget": sum(cost * grant["backends"].get(name, 0) for name, cost in COSTS.items()),
        }

    def holders(self):
        return sum(key.startswith("epoch:") for key in self.redis.client.hkeys("fairkeel:grants:1"))

    async def is_whole(self):
        """Waits until every worker serves the file, and nothing is left of any fault."""
        members = {name: {it.address for it in self.members(name)} for name in self.endpoints}

        async def flaws():
            found = [] if self.holders() == 3 else ["a proxy has no grant in Redis"]
            for number, proxy in enumerate(self.proxies, 1):
                status = await proxy.status()
                served = {name: set(it["endpoints"]) for name, it in status["backends"].items()}
                versions = [it["version"] for it in status["workers"] if not it["draining"]]
                wanted = {
                    "its endpoints": served == members,
                    "its workers": versions == [status["snapshot"]["version"]] * WORKERS,
                    "the others": status["fleet"]["proxies"] == 3,
                    f"an end to {status['problems']}": not status["problems"],
                }
                found += [f"proxy {number} lacks {it}" for it, has in wanted.items() if not has]
            return found

        await settles(flaws, [])
