"""What there is to share, and on what terms. Replace these values; never change one in place.

Amounts are exact. Make a Fraction from a number's text, since Fraction(0.1) is more than a tenth.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction

from fairkeel.model.config import Level


@dataclass(frozen=True)
class Budget:
    limit: Fraction  # zero or more
    policy: str = "fair"  # a key of `orders.POLICIES`


@dataclass(frozen=True)
class Claim:
    """A backend's or a consumer's part in the budgets. Its unit is one running request."""

    costs: Mapping[str, Fraction]  # by budget; one that does not exist has no room
    share: Fraction = Fraction(1)  # above zero
    minimum: int = 0  # units that go first, as far as they are demanded
    maximum: int | None = None
    priority: int = 0  # under the `priority` policy, the lowest number goes first


@dataclass(frozen=True, kw_only=True)
class Policy:
    """A flow policy. With neither kind of seats it limits nothing, and no grant names it."""

    seats: int | None = None
    seats_per_endpoint: int | None = None
    levels: Mapping[str, Level]
    backends: frozenset[str] = frozenset()  # all that name it, with or without budgets


@dataclass(frozen=True)
class Terms:
    policies: Mapping[str, Policy] = field(default_factory=dict)
    budgets: Mapping[str, Budget] = field(default_factory=dict)
    backends: Mapping[str, Claim] = field(default_factory=dict)  # only those with `uses`

    def level(self, policy: str, name: str) -> Level:
        """A proxy may still have an older snapshot, with other policies and levels."""
        known = self.policies.get(policy)
        return (known.levels.get(name) if known else None) or Level()
