"""`GET /metrics`.

Each control plane speaks of itself and its own configuration. Only the publisher speaks of the
fleet, so those figures are never there twice. What is unknown is left out, and is not 0.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from importlib.metadata import version
from typing import SupportsFloat, get_args

from aiohttp import web
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, PROCESS_COLLECTOR, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric

from fairkeel.allocation.figures import Figures
from fairkeel.api.status import FLEET_TIMEOUT_S
from fairkeel.model.config import Config
from fairkeel.model.fleet import Fleet
from fairkeel.model.problem import Severity
from fairkeel.model.weights import name_of
from fairkeel.reconcile.desired import Desired
from fairkeel.reconcile.plane import Plane
from fairkeel.store.errors import StoreError
from fairkeel.store.fleet import read_fleet

_VERSION = version("fairkeel")
_DEFAULT_CERTIFICATE = "*"
_BUDGET_GAUGES = {
    "limit": "The budget's limit in force.",
    "use": "The cost of what is running, over the fleet.",
    "demand": "The cost of what is running or waiting, over the fleet.",
    "granted": "The cost of all grants, used or not.",
}


@dataclass(frozen=True)
class _Scrape:
    metrics: Iterable[Metric]

    def collect(self) -> Iterable[Metric]:
        return self.metrics


async def get_metrics(plane: Plane, _: web.Request) -> web.Response:
    try:
        fleet = await read_fleet(plane.connection, FLEET_TIMEOUT_S)
    except StoreError:
        fleet = None
    headers = {"Content-Type": CONTENT_TYPE_PLAIN_0_0_4}
    return web.Response(body=generate_latest(_Scrape(_metrics(plane, fleet))), headers=headers)


def _metrics(plane: Plane, fleet: Fleet | None) -> Iterator[Metric]:
    publisher, head = plane.publisher, plane.publisher.head
    # A Redis that is full, or has become a replica, still answers reads.
    has_redis = fleet is not None and not isinstance(publisher.error, StoreError)
    # Without Redis it cannot know that another has taken the lease.
    publishes = has_redis and publisher.role == "publisher"

    yield from PROCESS_COLLECTOR.collect()
    yield _by("version", "build_info", "This control plane's release.", {_VERSION: 1})
    yield _gauge("control_redis_up", "1 while this control plane can use Redis.", has_redis)
    yield _gauge("control_publisher", "1 while this control plane publishes.", publishes)
    if head:
        yield _gauge("control_snapshot_version", "The last snapshot read or written.", head.version)
    yield from _configuration(plane.desired)
    if not (publishes and fleet and head and publisher.config):
        return
    if fleet.complete:
        yield _gauge("control_proxies", "Proxies that report.", len(fleet.proxies))
        behind = sum(it.version != head.version for it in fleet.proxies)
        yield _gauge("control_proxies_behind", "Those not on the published snapshot.", behind)
    yield from _demand(publisher.config, plane.granter.figures or Figures(), fleet)


def _configuration(desired: Desired) -> Iterator[Metric]:
    found = Counter(it.severity for it in desired.problems)
    problems = {severity: found[severity] for severity in get_args(Severity)}
    yield _by("severity", "control_problems", "Problems of the configuration.", problems)
    if not desired.is_known:
        return
    config = desired.config
    closed = sum(it.name == "closed" for route in config.routes for it in route.filters)
    yield _gauge("control_routes", "Routes in the last good configuration.", len(config.routes))
    yield _gauge("control_closed_routes", "Those that answer 503 because of a fault.", closed)
    yield _gauge("control_backends", "Its backends.", len(config.backends))
    served = {**config.certificates, _DEFAULT_CERTIFICATE: config.default_certificate}
    expiries = {host: it.not_after.timestamp() for host, it in served.items() if it}
    text = "When a host's certificate expires; * is the default one."
    yield _by("host", "certificate_expiry_timestamp_seconds", text, expiries)


def _demand(config: Config, figures: Figures, fleet: Fleet) -> Iterator[Metric]:
    demand = _open_requests(config, fleet) if fleet.complete else {}
    allowed = dict(demand)
    for name in figures.backends.keys() & config.backends.keys():
        policy = config.flow_policies.get(config.backends[name].flow_policy or "")
        found = figures.backends[name]
        demand[name] = found.demand
        allowed[name] = found.demand if policy and policy.dry_run else found.allowed

    text = "Requests that are running or waiting, over the fleet."
    yield _by("backend", "backend_demand", text, demand)
    text = "The part of the demand that seats and budgets allow."
    yield _by("backend", "backend_demand_allowed", text, allowed)
    for field, text in _BUDGET_GAUGES.items():
        values = {name: getattr(it, field) for name, it in figures.budgets.items()}
        yield _by("budget", f"budget_{field}", text, values)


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


def _gauge(name: str, text: str, value: float) -> Metric:
    return GaugeMetricFamily(f"fairkeel_{name}", text, value)


def _by(label: str, name: str, text: str, values: Mapping[str, SupportsFloat]) -> Metric:
    gauge = GaugeMetricFamily(f"fairkeel_{name}", text, labels=[label])
    for key in sorted(values):
        gauge.add_metric([key], float(values[key]))
    return gauge
