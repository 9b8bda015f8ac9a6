"""Capacity that holders were told to give up and still use: long requests, streams, jobs.

Targets that counted on it could not all be met, and whoever came last would stay at zero.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Generic, TypeVar

from fairkeel.allocation.accounts import Account, Resource

N = TypeVar("N", int, Fraction)

SLOW_S = 1.0  # an ordinary hand-over is done by then
STUCK_S = 10.0


@dataclass
class Excess(Generic[N]):
    over: N | int = 0  # what slow holders use beyond their grants
    pinned: N | int = 0  # all that they use
    stuck: N | int = 0  # all that is used by those who have long released nothing

    def thwarts(self, price: N, limit: N) -> bool:
        """Whether gathering so much would idle room, in wait for requests that do not end."""
        return max(limit - self.stuck, self.over) < price <= limit


class Overhang(Generic[N]):
    def __init__(self) -> None:
        self.excess: dict[Resource, Excess[N]] = {}
        # By holder and resource: since when, the use, and when that last fell.
        self._cells: dict[tuple[str, Resource], tuple[float, N, float]] = {}

    def __bool__(self) -> bool:
        return bool(self._cells)

    def measure(self, now: float, accounts: Mapping[str, Account[N]]) -> None:
        before, self._cells, self.excess = self._cells, {}, {}
        for holder, account in accounts.items():
            granted = account.granted
            if not account.is_granted:
                continue
            for key, use in account.booked.items():
                if use <= granted.get(key, 0):
                    continue
                since, last_use, fell_at = before.get((holder, key)) or (now, use, now)
                fell_at = now if use < last_use else fell_at
                self._cells[holder, key] = since, use, fell_at
                if now - since >= SLOW_S:
                    if key not in self.excess:
                        self.excess[key] = Excess()
                    excess = self.excess[key]
                    excess.over += use - granted.get(key, 0)
                    excess.pinned += use
                    excess.stuck += use if now - fell_at >= STUCK_S else 0

    def of(self, key: Resource) -> Excess[N]:
        return self.excess.get(key) or Excess()
