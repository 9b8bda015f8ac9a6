"""A configuration in the form that proxies read.

It is cut into parts, so that a change to one backend ships and recompiles that part alone.
Equal configurations give equal bytes, which is how a change is told from none.
"""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field

from fairkeel.model.certificates import Certificate
from fairkeel.model.config import Backend, Config, Ejection, Endpoint, HealthCheck, Key, Route
from fairkeel.model.encoding import Object, encode, without_nulls
from fairkeel.model.flow.snapshot import render_admission

FORMAT = 1


@dataclass(frozen=True)
class Snapshot:
    parts: Mapping[str, str] = field(repr=False)  # they hold private keys
    digest: str


def render(config: Config) -> Snapshot:
    routes = [_route(route) for route in sorted(config.routes)]
    parts = {"routes": encode({"routes": routes})}
    for name in sorted(config.backends):
        parts[f"backend/{name}"] = encode(_backend(config.backends[name]))
    if admission := render_admission(config):
        parts["admission"] = encode(admission)
    parts |= _tls_parts(config)
    return Snapshot(parts, digest_of(parts))


def digest_of(parts: Mapping[str, str]) -> str:
    return _md5("".join(sorted(f"{name} {_md5(text)}\n" for name, text in parts.items())))


def _md5(text: str) -> str:
    # MD5, because Lua has it built in and the digest only has to reveal accidents.
    return hashlib.md5(text.encode(), usedforsecurity=False).hexdigest()


def _tls_parts(config: Config) -> dict[str, str]:
    # A certificate is named after its first host, so that its renewal changes no other part.
    ids: dict[Certificate, str] = {}
    hosts = {host: ids.setdefault(it, host) for host, it in sorted(config.certificates.items())}
    default = config.default_certificate and ids.setdefault(config.default_certificate, "*")
    parts = {f"cert/{name}": encode({"chain": it.chain, "key": it.key}) for it, name in ids.items()}
    return parts | {"tls": encode(without_nulls(hosts=hosts, default=default))} if ids else {}


def _route(route: Route) -> Object:
    return without_nulls(
        host=route.host, path=route.path, type=route.path_type, backend=route.backend
    )


def _backend(backend: Backend) -> Object:
    retry, timeouts = backend.retry, backend.timeouts
    hash_by = backend.hash_by if backend.algorithm == "consistent_hash" else None
    return without_nulls(
        algorithm=backend.algorithm,
        retry=without_nulls(attempts=retry.attempts, timeout=retry.timeout_s),
        timeouts=without_nulls(
            connect=timeouts.connect_s, read=timeouts.read_s, send=timeouts.send_s
        ),
        endpoints=[_endpoint(endpoint) for endpoint in sorted(backend.endpoints)],
        hash_by=hash_by and _key(hash_by),
        load_bound=hash_by and backend.load_bound,
        ejection=_ejection(backend.ejection) if backend.ejection.enabled else None,
        health_check=_health_check(backend.health_check) if backend.health_check.enabled else None,
        slow_start=backend.slow_start_s or None,
        protocol=None if backend.protocol == "http" else backend.protocol,
    )


def _key(key: Key) -> Object:
    return without_nulls(source=key.source, name=key.name)


def _ejection(ejection: Ejection) -> Object:
    return without_nulls(
        streak=ejection.consecutive_failures,
        margin=ejection.failure_rate_margin / 100,
        base=ejection.base_time_s,
        most=ejection.max_time_s,
    )


def _health_check(check: HealthCheck) -> Object:
    return without_nulls(
        path=check.path,
        host=check.host,
        interval=check.interval_s,
        timeout=check.timeout_s,
        fall=check.unhealthy_after,
        rise=check.healthy_after,
    )


def _endpoint(endpoint: Endpoint) -> Object:
    return without_nulls(
        host=endpoint.host, port=endpoint.port, weight=endpoint.weight, dns=endpoint.is_name or None
    )
