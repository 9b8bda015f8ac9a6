"""The document behind `GET /v1/status`."""

from collections import Counter, defaultdict
from dataclasses import asdict
from typing import Any

from aiohttp import web

from fairkeel.api.weights import describe_expiry
from fairkeel.model.certificates import Certificate
from fairkeel.model.config import Config, Endpoint
from fairkeel.model.fleet import Fleet
from fairkeel.model.flow.in_use import policies_in_use
from fairkeel.model.flow.usage import sum_policies
from fairkeel.model.overrides import Key
from fairkeel.model.weights import KIND, Target, name_of
from fairkeel.reconcile.plane import Plane
from fairkeel.store.errors import StoreError
from fairkeel.store.fleet import read_fleet

# Status is wanted most when Redis hangs.
FLEET_TIMEOUT_S = 1.0


async def get_status(plane: Plane, _: web.Request) -> web.Response:
    try:
        fleet = await read_fleet(plane.connection, FLEET_TIMEOUT_S)
    except StoreError:
        fleet = None
    return web.json_response(describe(plane, fleet))


def describe(plane: Plane, fleet: Fleet | None) -> dict[str, Any]:
    desired, publisher = plane.desired, plane.publisher
    head, wanted, error = publisher.head, publisher.wanted, publisher.error
    redis: dict[str, object] = {"connected": not isinstance(error, StoreError)}
    if error:
        redis["error"] = str(error)
    endpoints = _Endpoints(plane, fleet)
    in_use = policies_in_use(desired.config)
    policy_of = {backend: name for name, it in in_use.items() for backend in it.backends}
    return {
        "role": publisher.role,
        "snapshot": asdict(head) if head else None,
        "config": {
            "source": desired.source,
            "ok": desired.ok,
            "published": bool(head and wanted and head.digest == wanted.digest),
            "problems": [asdict(problem) for problem in desired.problems],
        },
        "standbys": [it._asdict() for it in plane.peers.standbys(head.publisher)] if head else [],
        "redis": redis,
        "overrides": {
            "count": len(plane.tracked.live),
            "damaged": ["/".join(key) for key in plane.tracked.damaged],
        },
        "fleet": _fleet(fleet) if fleet else None,
        "backends": {
            name: {
                "algorithm": backend.algorithm,
                "policy": policy_of.get(name),
                "endpoints": {
                    name_of(it): endpoints.describe(name, it) for it in backend.endpoints
                },
            }
            for name, backend in sorted(desired.config.backends.items())
        },
        "policies": sum_policies(it.policies for it in fleet.proxies) if fleet else None,
        "routes": len(desired.config.routes),
        "certificates": _certificates(desired.config),
    }


def _certificates(config: Config) -> list[dict[str, object]]:
    default = config.default_certificate
    served: dict[Certificate, list[str]] = {default: []} if default else {}
    for host, certificate in sorted(config.certificates.items()):
        served.setdefault(certificate, []).append(host)
    return [
        {
            "hosts": hosts,
            "default": it == default,
            "names": it.names,
            "expires": f"{it.not_after:%Y-%m-%dT%H:%M:%SZ}",
        }
        for it, hosts in served.items()
    ]


def _fleet(fleet: Fleet) -> dict[str, object]:
    proxies = [
        {
            "id": it.id,
            "name": it.name,
            "version": it.version,
            "active": sum(it.active.values()),
            "problems": it.problems,
        }
        for it in fleet.proxies
    ]
    return {"complete": fleet.complete, "proxies": proxies}


class _Endpoints:
    """The reports, turned round from proxies to endpoints."""

    def __init__(self, plane: Plane, fleet: Fleet | None) -> None:
        self._overrides, self._now_ms = plane.tracked.live, plane.tracked.now_ms
        self._is_known = fleet is not None
        self._by_address: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self._by_name: defaultdict[Target, Counter[str]] = defaultdict(Counter)
        self._out: defaultdict[Target, list[dict[str, str]]] = defaultdict(list)
        for proxy in fleet.proxies if fleet else ():
            for address, count in proxy.active.items():
                self._by_address[address][proxy.name] = count
            for backend, names in proxy.resolved.items():
                for address, name in names.items():
                    self._by_name[Target(backend, name)][proxy.name] += proxy.active.get(address, 0)
            for backend, reasons in proxy.out.items():
                for address, reason in reasons.items():
                    target = Target(backend, proxy.resolved.get(backend, {}).get(address, address))
                    entry = {"proxy": proxy.name, "address": address, "reason": reason}
                    self._out[target].append(entry)

    def describe(self, backend: str, endpoint: Endpoint) -> dict[str, object]:
        target = Target(backend, name_of(endpoint))
        found = (
            self._by_name.get(target) if endpoint.is_name else self._by_address.get(target.endpoint)
        )
        counts = {name: count for name, count in (found or {}).items() if count}
        described: dict[str, object] = {
            "weight": endpoint.weight,
            "tracked": None,
            "active": sum(counts.values()) if self._is_known else None,
            "proxies": counts,
            "out": self._out.get(target, []),
        }
        if override := self._overrides.get(Key(KIND, str(target))):
            expiry = describe_expiry(override, self._now_ms)
            described["weight"] = override.value
            described["tracked"] = {"configured": endpoint.weight, **expiry}
        return described
