"""Builds the backends and their endpoints."""

from dataclasses import replace

from fairkeel.model.address import Address, parse_address
from fairkeel.model.budgets.fields import build_allocation, build_uses
from fairkeel.model.config import Backend, Endpoint
from fairkeel.model.field import Field
from fairkeel.model.health import check_probe_protocol
from fairkeel.model.names import check_name
from fairkeel.model.settings import build_settings, check_hashing, check_retry_timeout, check_tls


def build_backends(field: Field, defaults: Field) -> dict[str, Backend]:
    base = build_settings(defaults, Backend())
    backends = {}
    for name in sorted(field.names()):
        entry = field[name]
        check_name(name, entry, "backend")
        settings = build_settings(entry, base)
        check_retry_timeout(settings, entry, defaults)
        check_hashing(settings, entry, defaults)
        check_probe_protocol(settings, entry)
        backends[name] = replace(
            settings,
            endpoints=_endpoints(entry["endpoints"]),
            uses=build_uses(entry["uses"]),
            allocation=build_allocation(entry["allocation"]),
        )
        check_tls(backends[name], entry, defaults)
    return backends


def _endpoints(field: Field) -> tuple[Endpoint, ...]:
    endpoints: dict[Address, Endpoint] = {}
    for item in field.items():
        address = _address(item)
        if address is None or not item.is_sound:
            continue
        weight = item["weight"].read(int, Endpoint.weight)
        earlier = endpoints.get(address)
        if earlier is None:
            endpoints[address] = Endpoint(address.host, address.port, weight, address.is_name)
        elif earlier.weight == weight:
            item.warn(f"{address} is already listed, and counts once; for more, raise its weight")
        else:
            item.error(
                f"{address} is already listed with weight {earlier.weight}, "
                f"and here has weight {weight}; keep one of them"
            )

    if endpoints and field.is_sound and not any(each.weight for each in endpoints.values()):
        field.warn("every weight is 0, so requests to this backend get 503")
    return tuple(sorted(endpoints.values()))


def _address(item: Field) -> Address | None:
    if not item.is_mapping:
        return item.read(parse_address, None)
    # With a stand-in for a bad port, the host is still checked and no port is said to be missing.
    port = item["port"].read(int, None) if item["port"].is_sound else 80
    return item["address"].read(lambda text: parse_address(text, port), None)
