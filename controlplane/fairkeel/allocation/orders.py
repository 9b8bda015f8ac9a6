"""Budget policies: each says whose turn it is to get one more unit."""

from collections.abc import Callable, Mapping

from fairkeel.allocation.terms import Claim

# Takes a claim, and what it has so far: its part of its dominant budget, over its share.
# The lowest result goes first.
Order = Callable[[Claim, float], tuple[float, float]]


def fair(claim: Claim, had: float) -> tuple[float, float]:
    return 0, had


def priority(claim: Claim, had: float) -> tuple[float, float]:
    return claim.priority, had


POLICIES: Mapping[str, Order] = {"fair": fair, "priority": priority}
