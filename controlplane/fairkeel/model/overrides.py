"""Values that are set at run time, and stand in for the configured ones until cleared."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from fairkeel.model import weights
from fairkeel.model.budgets import settings
from fairkeel.model.config import Config


class Key(NamedTuple):
    kind: str
    name: str


@dataclass(frozen=True)
class Override:
    value: Any  # JSON, of a shape that its kind accepts
    expires_ms: int | None = None  # on Redis's clock

    def is_live(self, now_ms: int) -> bool:
        return self.expires_ms is None or now_ms < self.expires_ms


@dataclass(frozen=True)
class Kind:
    accepts: Callable[[str, object], bool]
    apply: Callable[[Config, Mapping[str, Any]], Config]


KINDS = {
    weights.KIND: Kind(weights.accepts, weights.apply),
    settings.LIMIT: Kind(partial(settings.accepts, settings.LIMIT), settings.apply_limits),
    settings.COST: Kind(partial(settings.accepts, settings.COST), settings.apply_costs),
    settings.SHARE: Kind(partial(settings.accepts, settings.SHARE), settings.apply_shares),
}


def merge(config: Config, overrides: Mapping[Key, Override]) -> Config:
    for name, kind in KINDS.items():
        if values := {key.name: it.value for key, it in overrides.items() if key.kind == name}:
            config = kind.apply(config, values)
    return config
