"""A control plane's granter on the test's clock, and proxies that are only their reports."""

import json

from e2e.harness.budgets import sharing
from fairkeel.model.build import build
from fairkeel.reconcile.granter import Granter

FLEET, GRANTS = "fairkeel:fleet:1", "fairkeel:grants:1"


def configured(budgets=None, policies=None, **backends):
    config, findings = build(sharing("127.0.0.1:9001", budgets, policies, **backends))
    assert config, findings
    return config


def wan(limit=100, cost=10):
    return configured({"wan": {"limit": limit}}, api={"uses": {"wan": cost}})


class Rig:
    """Each proxy adopts its grant at once, and runs as much of its demand as that allows."""

    def __init__(self, redis, plane, *, alone=False):
        self.redis, self.plane, self.alone = redis, plane, alone
        self.now = 1.0
        self.demand = {}  # for the backend "api", by proxy
        self.damage = {}  # stands in for a proxy's report
        self._adopted = {}

    async def start(self):
        plane = self.plane
        await plane.publisher.reconcile()
        holder = plane.publisher.head.publisher
        plane.granter = Granter(
            plane.connection, holder, plane.publisher, alone=self.alone, clock=lambda: self.now
        )
        return self

    def grant(self, id):
        return json.loads(self.redis.client.hget(GRANTS, id) or "null")

    def granted(self):
        grants = {id: self.grant(id) for id in self.demand}
        return {id: it["backends"].get("api", 0) for id, it in grants.items() if it}

    def report(self):
        if self.demand:
            self.redis.report(**{id: {} for id in self.demand})
        else:
            self.redis.client.delete(FLEET)
        for id, demand in self.demand.items():
            self.redis.client.hset(
                FLEET, f"demand:{id}", self.damage.get(id, self._say(id, demand))
            )

    async def run(self, seconds=0.5, each=None):
        """Steps by half a second. `each` is awaited before every step."""
        for _ in range(round(seconds * 2)):
            self.now += 0.5
            await self.plane.publisher.reconcile()
            self.report()
            if each:
                await each()
            await self.plane.granter.round()

    def _say(self, id, demand):
        known, offered = self._adopted.get(id, {"epoch": 0, "backends": {}}), self.grant(id)
        grant = self._adopted[id] = (
            offered if offered and offered["epoch"] > known["epoch"] else known
        )
        granted = grant["backends"].get("api", 0)
        level = {"held": min(granted, demand), "want": {"api": [demand, demand]}}
        return json.dumps(
            {
                "epoch": grant["epoch"],
                "policies": {"uses/api": {"levels": {"catch-all": level}}},
                "backends": {"api": {"use": granted, "running": min(granted, demand)}},
            }
        )
