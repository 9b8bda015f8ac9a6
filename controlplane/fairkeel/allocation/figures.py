"""The fleet's totals, for the admin API and metrics."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction


@dataclass(frozen=True)
class ClaimFigures:
    """In requests, or a consumer's units."""

    demand: int
    allowed: int  # the part of the demand that seats and budgets allow
    running: int
    granted: int  # 0 for a backend without budgets


@dataclass(frozen=True)
class BudgetFigures:
    limit: Fraction
    use: Fraction  # by what is running
    demand: Fraction
    granted: Fraction


@dataclass(frozen=True)
class PolicyFigures:
    """In seats."""

    seats: int
    held: int
    demand: int
    granted: int


@dataclass(frozen=True)
class Figures:
    backends: Mapping[str, ClaimFigures] = field(default_factory=dict)  # with a policy or budgets
    consumers: Mapping[str, ClaimFigures] = field(default_factory=dict)
    budgets: Mapping[str, BudgetFigures] = field(default_factory=dict)
    policies: Mapping[str, PolicyFigures] = field(default_factory=dict)  # those with seats
