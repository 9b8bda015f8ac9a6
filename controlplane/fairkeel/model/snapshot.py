"""A configuration in the form that proxies read.

It is cut into parts, so that a change to one backend ships and recompiles that part alone.
Equal configurations give equal bytes, which is how a change is told from none.
"""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass

from fairkeel.model.config import Backend, Config, Ejection, Endpoint, HealthCheck, Key, Route

FORMAT = 1

_Object = dict[str, object]
_ENCODER = json.JSONEncoder(sort_keys=True, separators=(",", ":"), allow_nan=False)


@dataclass(frozen=True)
class Snapshot:
    parts: Mapping[str, str]
    digest: str


def render(config: Config) -> Snapshot:
    routes = [_route(route) for route in sorted(config.routes)]
    parts = {"routes": _ENCODER.encode({"routes": routes})}
    for name in sorted(config.backends):
        parts[f"backend/{name}"] = _ENCODER.encode(_backend(config.backends[name]))
    return Snapshot(parts, digest_of(parts))


def digest_of(parts: Mapping[str, str]) -> str:
    return _md5("".join(sorted(f"{name} {_md5(text)}\n" for name, text in parts.items())))


def _md5(text: str) -> str:
    # MD5, because Lua has it built in and the digest only has to reveal accidents.
    return hashlib.md5(text.encode(), usedforsecurity=False).hexdigest()


def _route(route: Route) -> _Object:
    return _object(host=route.host, path=route.path, type=route.path_type, backend=route.backend)


def _backend(backend: Backend) -> _Object:
    retry, timeouts = backend.retry, backend.timeouts
    hash_by = backend.hash_by if backend.algorithm == "consistent_hash" else None
    return _object(
        algorithm=backend.algorithm,
        retry=_object(attempts=retry.attempts, timeout=retry.timeout_s),
        timeouts=_object(connect=timeouts.connect_s, read=timeouts.read_s, send=timeouts.send_s),
        endpoints=[_endpoint(endpoint) for endpoint in sorted(backend.endpoints)],
        hash_by=hash_by and _key(hash_by),
        load_bound=hash_by and backend.load_bound,
        ejection=_ejection(backend.ejection) if backend.ejection.enabled else None,
        health_check=_health_check(backend.health_check) if backend.health_check.enabled else None,
        slow_start=backend.slow_start_s or None,
    )


def _key(key: Key) -> _Object:
    return _object(source=key.source, name=key.name)


def _ejection(ejection: Ejection) -> _Object:
    return _object(
        streak=ejection.consecutive_failures,
        margin=ejection.failure_rate_margin / 100,
        base=ejection.base_time_s,
        most=ejection.max_time_s,
    )


def _health_check(check: HealthCheck) -> _Object:
    return _object(
        path=check.path,
        host=check.host,
        interval=check.interval_s,
        timeout=check.timeout_s,
        fall=check.unhealthy_after,
        rise=check.healthy_after,
    )


def _endpoint(endpoint: Endpoint) -> _Object:
    return _object(
        host=endpoint.host, port=endpoint.port, weight=endpoint.weight, dns=endpoint.is_name or None
    )


def _object(**fields: object) -> _Object:
    # Lua's cjson decodes null to a true value, so what is absent is left out.
    return {name: value for name, value in fields.items() if value is not None}
