"""A configuration in the form that proxies read.

It is cut into parts, so that a change to one backend ships and recompiles that part alone.
Equal configurations give equal bytes, which is how a change is told from none.
"""

import hashlib
import zlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from fairkeel.model.certificates import Certificate
from fairkeel.model.config import (
    Backend,
    Config,
    Ejection,
    Endpoint,
    Filter,
    HealthCheck,
    Key,
    Origin,
    Route,
)
from fairkeel.model.encoding import Object, encode, without_nulls
from fairkeel.model.flow.in_use import limits_of
from fairkeel.model.flow.snapshot import render_admission

FORMAT = 1
# More routes are spread over parts by host, so that a change ships and recompiles few of them.
MOST_ROUTES_UNSPLIT = 256
ROUTE_SHARDS = 256


@dataclass(frozen=True)
class Snapshot:
    parts: Mapping[str, str] = field(repr=False)  # they hold private keys
    digest: str


class _Use(NamedTuple):
    id: str
    routes: int


def render(config: Config) -> Snapshot:
    return Renderer().render(config)


class Renderer:
    """Renders one configuration after another, encoding and hashing only what has changed."""

    def __init__(self) -> None:
        self._last: Config | None = None
        self._parts: dict[str, str] = {}
        self._lines: dict[str, str] = {}  # of the digest
        self._routes: dict[int, Route] = {}  # by identity, which is far quicker to hash
        self._shards: list[dict[Route, str]] = [{} for _ in range(ROUTE_SHARDS)]
        self._filters: dict[Filter, _Use] = {}
        self._certificates: dict[Certificate, str] = {}
        self._tls_parts: dict[str, str] = {}
        self._limits: object = None

    def render(self, config: Config) -> Snapshot:
        last, self._last = self._last, config
        if not last or config.routes != last.routes:
            self._render_routes(config.routes)
        self._render_backends(config.backends, last.backends if last else {})
        if (limits := limits_of(config)) != self._limits:
            self._limits, admission = limits, render_admission(config)
            self._set("admission", encode(admission) if admission else None)
        if not last or _tls_of(config) != _tls_of(last):
            self._render_tls(config)
        return Snapshot(dict(self._parts), _seal(self._lines.values()))

    def _render_routes(self, routes: Iterable[Route]) -> None:
        old, new = self._routes, {id(route): route for route in routes}
        self._routes, touched = new, set()
        for route in (old[identity] for identity in old.keys() - new.keys()):
            touched.add(shard := _shard_of(route))
            self._shards[shard].pop(route, None)
            self._count_filters(route, -1)
        for route in (new[identity] for identity in new.keys() - old.keys()):
            touched.add(shard := _shard_of(route))
            self._count_filters(route, 1)
            ids = [self._filters[it].id for it in route.filters]
            self._shards[shard][route] = encode(_route(route, ids))

        is_split, was_split = len(new) > MOST_ROUTES_UNSPLIT, len(old) > MOST_ROUTES_UNSPLIT
        self._set("routes", _routes_part([] if is_split else self._shards))
        for shard in touched if is_split == was_split else range(ROUTE_SHARDS):
            text = _routes_part([self._shards[shard]]) if is_split else None
            self._set(f"routes/{shard}", text)

    def _count_filters(self, route: Route, by: int) -> None:
        """A filter is a part of its own, so a long list in `defaults` is shipped once."""
        for it in route.filters:
            use = self._filters.pop(it, None) or _Use(f"{it.name}/{_md5(it.text)}", 0)
            if use.routes + by:
                self._filters[it] = _Use(use.id, use.routes + by)
            self._set(f"filter/{use.id}", it.text if it in self._filters else None)

    def _render_backends(self, new: Mapping[str, Backend], old: Mapping[str, Backend]) -> None:
        for name in old.keys() - new.keys():
            self._set(f"backend/{name}", None)
        for name in sorted(name for name, it in new.items() if it is not old.get(name)):
            self._set(f"backend/{name}", encode(_backend(new[name])))

    def _render_tls(self, config: Config) -> None:
        # A certificate is named after its first host, so that its renewal changes no other part.
        ids: dict[Certificate, str] = {}
        hosts = {host: ids.setdefault(it, host) for host, it in sorted(config.certificates.items())}
        default = config.default_certificate and ids.setdefault(config.default_certificate, "*")
        known = self._certificates
        self._certificates = {
            it: known.get(it) or encode({"chain": it.chain, "key": it.key}) for it in ids
        }
        parts = {f"cert/{ids[it]}": text for it, text in self._certificates.items()}
        if ids:
            parts["tls"] = encode(without_nulls(hosts=hosts, default=default))
        for name in self._tls_parts | parts:
            self._set(name, parts.get(name))
        self._tls_parts = parts

    def _set(self, name: str, text: str | None) -> None:
        if text is None:
            self._parts.pop(name, None)
            self._lines.pop(name, None)
        elif text != self._parts.get(name):
            self._parts[name], self._lines[name] = text, _line(name, text)


def digest_of(parts: Mapping[str, str]) -> str:
    return _seal(_line(name, text) for name, text in parts.items())


def _line(name: str, text: str) -> str:
    return f"{name} {_md5(text)}\n"


def _seal(lines: Iterable[str]) -> str:
    return _md5("".join(sorted(lines)))


def _md5(text: str) -> str:
    # MD5, because Lua has it built in and the digest only has to reveal accidents.
    return hashlib.md5(text.encode(), usedforsecurity=False).hexdigest()


def _tls_of(config: Config) -> object:
    return config.certificates, config.default_certificate


def _shard_of(route: Route) -> int:
    return zlib.crc32(route.host.encode()) % ROUTE_SHARDS


def _routes_part(shards: Iterable[Mapping[Route, str]]) -> str:
    entries = sorted(entry for shard in shards for entry in shard.items())
    return f'{{"routes":[{",".join(text for _, text in entries)}]}}'


def _route(route: Route, filter_ids: list[str]) -> Object:
    return without_nulls(
        host=route.host,
        path=route.path,
        type=route.path_type,
        backend=route.backend or None,
        filters=filter_ids or None,
        origin=_origin(route.origin) if route.origin.ingress else None,
    )


def _origin(origin: Origin) -> Object:
    return without_nulls(
        namespace=origin.namespace,
        ingress=origin.ingress,
        path=origin.path,
        service=origin.service,
        upstream=origin.upstream,
        canary=origin.canary or None,
    )


def _backend(backend: Backend) -> Object:
    retry, timeouts = backend.retry, backend.timeouts
    hash_by = backend.hash_by if backend.algorithm == "consistent_hash" else None
    return without_nulls(
        algorithm=backend.algorithm,
        retry=without_nulls(
            attempts=retry.attempts, timeout=retry.timeout_s, on5xx=retry.on_5xx or None
        ),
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
        verify=(backend.has_tls and backend.tls.verify) or None,
        server_name=backend.tls.server_name if backend.has_tls else None,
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
