"""The kinds of override that replace a budget's limit, and a backend's cost or share."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from fractions import Fraction
from typing import Any

from fairkeel.model.amounts import parse_limit, parse_positive
from fairkeel.model.config import Config

# Named BUDGET, BACKEND/BUDGET and BACKEND.
LIMIT, COST, SHARE = "limit", "cost", "share"

PARSERS: Mapping[str, Callable[[object], Fraction]] = {
    LIMIT: parse_limit,
    COST: parse_positive,
    SHARE: parse_positive,
}


def configured(config: Config) -> dict[str, dict[str, Fraction]]:
    """All that can be set, by kind and name."""
    users = {name: it for name, it in config.backends.items() if it.uses}
    return {
        LIMIT: {name: budget.limit for name, budget in config.budgets.items()},
        COST: {f"{name}/{k}": cost for name, it in users.items() for k, cost in it.uses.items()},
        SHARE: {name: backend.allocation.share for name, backend in users.items()},
    }


def accepts(kind: str, name: str, value: object) -> bool:
    try:
        PARSERS[kind](value)
    except ValueError:
        return False
    parts = name.split("/")
    return all(parts) and len(parts) == (2 if kind == COST else 1)


def apply_limits(config: Config, limits: Mapping[str, Any]) -> Config:
    budgets = {
        name: replace(budget, limit=parse_limit(limits[name])) if name in limits else budget
        for name, budget in config.budgets.items()
    }
    return replace(config, budgets=budgets)


def apply_costs(config: Config, costs: Mapping[str, Any]) -> Config:
    """A cost has no effect unless `config` has the backend use that budget."""
    backends = dict(config.backends)
    for key, cost in costs.items():
        name, _, budget = key.partition("/")
        if name in backends and budget in backends[name].uses:
            uses = {**backends[name].uses, budget: parse_positive(cost)}
            backends[name] = replace(backends[name], uses=uses)
    return replace(config, backends=backends)


def apply_shares(config: Config, shares: Mapping[str, Any]) -> Config:
    backends = dict(config.backends)
    for name in shares.keys() & backends.keys():
        allocation = replace(backends[name].allocation, share=parse_positive(shares[name]))
        backends[name] = replace(backends[name], allocation=allocation)
    return replace(config, backends=backends)
