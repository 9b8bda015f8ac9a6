"""`GET /metrics`. Only the publisher has figures, so a sum over control planes is right."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import SupportsFloat

from aiohttp import web
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric

from fairkeel.allocation.figures import Figures
from fairkeel.model.config import Config
from fairkeel.model.fleet import Fleet
from fairkeel.model.weights import name_of
from fairkeel.reconcile.plane import Plane
from fairkeel.store.connection import StoreError
from fairkeel.store.fleet import read_fleet

_BUDGET_GAUGES = {
    "limit": "The budget's limit in force.",
    "use": "The cost of what is running, over the fleet.",
    "demand": "The cost of what is running or waiting, over the fleet.",
    "granted": "The cost of all grants, used or not.",
}


@dataclass(frozen=True)
class _Scrape:
    metrics: Iterable[Metric] = ()

    def collect(self) -> Iterable[Metric]:
        return self.metrics


async def get_metrics(plane: Plane, _: web.Request) -> web.Response:
    scrape = _Scrape()
    # Without Redis the demand is unknown, and a zero would make an autoscaler shrink.
    with suppress(StoreError):
        if plane.publisher.role == "publisher" and (config := plane.publisher.config):
            fleet = await read_fleet(plane.connection)
            scrape = _Scrape(_gauges(config, plane.granter.figures or Figures(), fleet))
    headers = {"Content-Type": CONTENT_TYPE_PLAIN_0_0_4}
    return web.Response(body=generate_latest(scrape), headers=headers)


def _gauges(config: Config, figures: Figures, fleet: Fleet) -> Iterator[Metric]:
    demand = _open_requests(config, fleet) if fleet.complete else {}
    allowed = dict(demand)
    for name in figures.backends.keys() & config.backends.keys():
        policy = config.flow_policies.get(config.backends[name].flow_policy or "")
        found = figures.backends[name]
        demand[name] = found.demand
        allowed[name] = found.demand if policy and policy.dry_run else found.allowed

    text = "Requests that are running or waiting, over the fleet."
    yield _gauge("backend", "demand", text, demand)
    text = "The part of the demand that seats and budgets allow."
    yield _gauge("backend", "demand_allowed", text, allowed)
    for field, text in _BUDGET_GAUGES.items():
        values = {name: getattr(it, field) for name, it in figures.budgets.items()}
        yield _gauge("budget", field, text, values)


def _open_requests(config: Config, fleet: Fleet) -> dict[str, int]:
    """Of the backends that nothing limits, and so have no waiters."""
    by_address: Counter[str] = Counter()
    behind_names: Counter[str] = Counter()
    for proxy in fleet.proxies:
        by_address.update(proxy.active)
        for backend, addresses in proxy.resolved.items():
            behind_names[backend] += sum(proxy.active.get(address, 0) for address in addresses)
    return {
        name: behind_names[name] + sum(by_address[name_of(it)] for it in backend.endpoints)
        for name, backend in config.backends.items()
        if not (backend.flow_policy or backend.uses)
    }


def _gauge(label: str, name: str, text: str, values: Mapping[str, SupportsFloat]) -> Metric:
    gauge = GaugeMetricFamily(f"fairkeel_{label}_{name}", text, labels=[label])
    for key in sorted(values):
        gauge.add_metric([key], float(values[key]))
    return gauge
