"""Reconciles two limits that each have their own idea of fairness."""

from collections.abc import Callable, Hashable
from typing import TypeVar

K = TypeVar("K", bound=Hashable)

Sieve = Callable[[dict[K, int]], dict[K, int]]  # from what each asks for to what it may have

# Every round's result fits both limits. What the last one leaves over is handed out as spare.
ROUNDS = 3


def settle(first: Sieve[K], second: Sieve[K], asked: dict[K, int]) -> dict[K, int]:
    """Whoever cannot use all that `first` offers asks for less, so the rest flows to others."""
    for _ in range(ROUNDS):
        offered = first(asked)
        taken = second(offered)
        if taken == offered or offered == asked:
            break
        asked = asked | {key: units for key, units in taken.items() if units < offered[key]}
    return taken
