"""Tracked weights: the kind of override that replaces an endpoint's configured weight."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from fairkeel.model.config import Config, Endpoint

KIND = "weight"
HEAVIEST = 1_000_000


class Target(NamedTuple):
    backend: str
    endpoint: str  # HOST:PORT, in its canonical spelling

    @classmethod
    def named(cls, name: str) -> "Target":
        backend, _, endpoint = name.partition("/")
        return cls(backend, endpoint)

    def __str__(self) -> str:
        return f"{self.backend}/{self.endpoint}"


def name_of(endpoint: Endpoint) -> str:
    return f"{endpoint.host}:{endpoint.port}"


def configured_weights(config: Config) -> dict[Target, int]:
    return {
        Target(name, name_of(endpoint)): endpoint.weight
        for name, backend in config.backends.items()
        for endpoint in backend.endpoints
    }


def accepts(name: str, value: object) -> bool:
    return all(Target.named(name)) and type(value) is int and 0 <= value <= HEAVIEST


def apply(config: Config, weights: Mapping[str, int]) -> Config:
    """A weight whose endpoint is not in `config` has no effect."""
    by_backend: defaultdict[str, dict[str, int]] = defaultdict(dict)
    for name, weight in weights.items():
        target = Target.named(name)
        by_backend[target.backend][target.endpoint] = weight

    backends = dict(config.backends)
    for name in by_backend.keys() & backends.keys():
        endpoints = tuple(
            replace(endpoint, weight=by_backend[name].get(name_of(endpoint), endpoint.weight))
            for endpoint in backends[name].endpoints
        )
        backends[name] = replace(backends[name], endpoints=endpoints)
    return replace(config, backends=backends)
