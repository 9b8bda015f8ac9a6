"""Turns one Service into backends: a backend for each port and each set of settings."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from ipaddress import ip_address
from operator import attrgetter

from fairkeel.model.address import parse_address
from fairkeel.model.config import Backend, Endpoint, Origin, Protocol, Route
from fairkeel.model.problem import quoted
from fairkeel.sources.kubernetes.claims import Claim, Use, UseId
from fairkeel.sources.kubernetes.fields import joined
from fairkeel.sources.kubernetes.names import name_of, spare_name
from fairkeel.sources.kubernetes.notes import Note
from fairkeel.sources.kubernetes.objects import EndpointSlice, Key, Service, ServicePort, Target

_APP_PROTOCOLS: Mapping[str, Protocol] = {
    "http": "http",
    "kubernetes.io/ws": "http",
    "https": "https",
    "kubernetes.io/wss": "https",
    "grpc": "grpc",
    "kubernetes.io/h2c": "grpc",
    "grpcs": "grpcs",
}
_LOCAL_LABELS = {"localhost", "localdomain", "ip6-localhost", "ip6-loopback"}
_NOTHING = Backend()


@dataclass(frozen=True, slots=True)
class Outlet:
    backend: Backend
    port: str | None = None  # the name of the port whose endpoints it takes from the slices


@dataclass(frozen=True, slots=True)
class Wiring:
    """All that does not depend on EndpointSlices, which change far more often."""

    outlets: dict[str, Outlet] = field(default_factory=dict)  # by the backend's name
    names: dict[UseId, str] = field(default_factory=dict)


def wire(
    key: Key, service: Service | None, uses: Iterable[Use]
) -> tuple[Wiring, Mapping[Key, Sequence[Note]]]:
    wiring = Wiring()
    notes: defaultdict[Key, list[Note]] = defaultdict(list)
    variants: defaultdict[int | str, list[str]] = defaultdict(list)
    for use in sorted(uses, key=attrgetter("age", "id")):
        port = _port(service, use.target.port)
        try:
            outlet = _outlet(key, service, port, use, notes[use.ingress])
        except ValueError as error:
            outlet = Outlet(_NOTHING)
            note = Note("error", "UnusableService", use.target.field, str(error))
            notes[use.ingress].append(note)
        if use.target.port is None:
            name = spare_name(key)
        else:
            # The oldest settings have the plain name, and others that of their oldest Ingress.
            number = port.number if port else use.target.port
            names = variants[number]
            name = next((it for it in names if wiring.outlets[it] == outlet), "")
            if not name:
                own = f"{use.ingress.name}_{use.main}" if use.main else use.ingress.name
                name = name_of(key.namespace, key.name, number, own if names else "")
                names.append(name)
        wiring.outlets.setdefault(name, outlet)
        wiring.names[use.id] = name
    return wiring, notes


def route_of(claim: Claim, wirings: Mapping[Key, Wiring]) -> Route:
    def name(use: Use) -> str:
        return wirings[use.service].names[use.id]

    filters = claim.filters
    if canary := claim.canary:
        filters = joined(filters, canary={**canary.split, "backend": name(canary.use)})
        if canary.ends_sessions and isinstance(claim.affinity, dict):
            filters = joined(filters, affinity={**claim.affinity, "followCanary": False})
    return Route(
        host=claim.host,
        path=claim.path,
        path_type=claim.path_type,
        backend=name(claim.use) if claim.use else "",
        filters=filters,
        origin=Origin(
            namespace=claim.ingress.namespace,
            ingress=claim.ingress.name,
            path=claim.source.path or "/",
            service=claim.source.target.service or "",
            upstream=_upstream_name(claim.ingress, claim.source.target),
            canary=_upstream_name(canary.use.ingress, canary.use.target) if canary else "",
        ),
    )


def _upstream_name(ingress: Key, target: Target) -> str:
    return "-".join(str(it) for it in (ingress.namespace, target.service, target.port) if it)


def endpoints_of(port: str, family: str, slices: Iterable[EndpointSlice]) -> tuple[Endpoint, ...]:
    """The ready ones or, failing those, the terminating ones that still serve."""
    found = [
        (member, each.ports[port], each.family == family)
        for each in slices
        if port in each.ports and each.family != "FQDN"
        for member in each.members
    ]
    usable = [it for it in found if it[0].is_ready] or found
    # A dual-stack pod is in a slice of each family, and must count once.
    covered = {member.pod for member, _, is_primary in usable if is_primary and member.pod}
    endpoints = (
        _endpoint(member.address, number)
        for member, number, is_primary in usable
        if is_primary or member.pod not in covered
    )
    return tuple(sorted({it for it in endpoints if it}, key=attrgetter("host", "port")))


@lru_cache(maxsize=1 << 14)  # A slice comes whole when one of its pods changes.
def _endpoint(host: str, port: int) -> Endpoint | None:
    try:
        address = parse_address(host, port)
    except ValueError:  # Old API servers let through spellings such as 010.0.0.1.
        return None
    return Endpoint(address.host, port) if 0 < port < 1 << 16 else None


def _port(service: Service | None, asked: int | str | None) -> ServicePort | None:
    if not service:
        return None
    for port in service.ports:
        if asked in (port.number, port.name, None):
            return port
    if service.external_name and isinstance(asked, int):  # It need not list its ports.
        return ServicePort("", asked, asked, "")
    return None


def _outlet(
    key: Key, service: Service | None, port: ServicePort | None, use: Use, notes: list[Note]
) -> Outlet:
    if not service:
        raise ValueError(f"there is no {key}")
    if not port:
        which = "" if use.target.port is None else f" {quoted(str(use.target.port))}"
        raise ValueError(f"{key} has no TCP port{which}")
    backend = use.settings.backend
    if not use.settings.has_protocol and port.app_protocol.lower() in _APP_PROTOCOLS:
        backend = replace(backend, protocol=_APP_PROTOCOLS[port.app_protocol.lower()])
        if backend.health_check.enabled and backend.protocol in ("grpc", "grpcs"):
            backend = replace(backend, health_check=replace(backend.health_check, enabled=False))
            message = f"the port of {key} speaks gRPC and health checks do not, so it gets none"
            notes.append(Note("warning", "NoHealthCheck", use.target.field, message))
    if use.settings.uses_cluster_ip and service.cluster_ip == "None":
        message = f"{key} has no cluster IP for service-upstream, so its pods are used"
        notes.append(Note("warning", "HeadlessService", use.target.field, message))
    elif use.settings.uses_cluster_ip and (endpoint := _endpoint(service.cluster_ip, port.number)):
        return Outlet(replace(backend, endpoints=(endpoint,)))
    if not service.external_name:
        return Outlet(backend, port.name)

    number = port.target if isinstance(port.target, int) else port.number
    address = parse_address(service.external_name, number)
    if _is_local(address.host, address.is_name):
        raise ValueError(f"{key} names {quoted(address.host)}, which is local to the proxy")
    endpoint = Endpoint(address.host, number, is_name=address.is_name)
    return Outlet(replace(backend, endpoints=(endpoint,)))


def _is_local(host: str, is_name: bool) -> bool:
    """EndpointSlices refuse the same addresses."""
    if is_name:
        return host.removesuffix(".").rpartition(".")[2] in _LOCAL_LABELS
    address = ip_address(host.strip("[]"))
    return address.is_loopback or address.is_link_local
