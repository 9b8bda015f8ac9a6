"""Finds the endpoints that a request names. No I/O."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

from fairkeel.api.bodies import BadField
from fairkeel.model.address import parse_address
from fairkeel.model.config import Config
from fairkeel.model.problem import quoted
from fairkeel.model.spelling import closest, did_you_mean
from fairkeel.model.weights import Target, configured_weights

_Items = Iterable[Mapping[str, Any]]


def weights_to_set(items: _Items, config: Config) -> dict[Target, int]:
    known = _by_backend(config, ())
    weights = {}
    for index, item in enumerate(items):
        [target] = _find(f"weights[{index}]", item, known)
        if target in weights:
            raise BadField(f"weights[{index}].endpoint", f"{target} is named twice")
        weights[target] = int(item["weight"])  # JSON Schema takes 1.0 for a whole number.
    return weights


def targets_to_clear(items: _Items, config: Config, tracked: Collection[Target]) -> set[Target]:
    """An endpoint that has left the configuration can be named while its weight is tracked."""
    known = _by_backend(config, tracked)
    named: set[Target] = set()
    seen = set()
    for index, item in enumerate(items):
        # Each mention of a whole backend would go through all of its endpoints.
        if (mention := (item["backend"], item.get("endpoint"))) not in seen:
            seen.add(mention)
            named.update(_find(f"weights[{index}]", item, known))
    return named


def _by_backend(config: Config, others: Iterable[Target]) -> dict[str, set[str]]:
    known: dict[str, set[str]] = {name: set() for name in config.backends}
    for backend, endpoint in (*configured_weights(config), *others):
        known.setdefault(backend, set()).add(endpoint)
    return known


def _find(field: str, item: Mapping[str, Any], known: Mapping[str, set[str]]) -> list[Target]:
    backend = item["backend"]
    if backend not in known:
        advice = did_you_mean(closest(backend, known, likeness=0.6))
        raise BadField(f"{field}.backend", f"there is no backend {quoted(backend)}{advice}")
    if "endpoint" not in item:
        return [Target(backend, endpoint) for endpoint in known[backend]]
    try:
        endpoint = str(parse_address(item["endpoint"]))
    except ValueError as error:
        raise BadField(f"{field}.endpoint", str(error)) from None
    if endpoint not in known[backend]:
        advice = did_you_mean(closest(endpoint, known[backend], likeness=0.6))
        message = f"backend {quoted(backend)} has no endpoint {quoted(endpoint)}{advice}"
        raise BadField(f"{field}.endpoint", message)
    return [Target(backend, endpoint)]
