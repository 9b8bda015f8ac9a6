"""Whose turn it is, when not everyone can have a first unit at once."""

from collections.abc import Hashable, Mapping
from typing import Generic, TypeVar

K = TypeVar("K", bound=Hashable)

TURN_S = 1.0
LONGEST_REST_S = 10.0
GIVE_WAY_S = 60.0


class Turns(Generic[K]):
    """A line. A turn runs only while its owner is served, so a slow hand-over robs nobody."""

    def __init__(self) -> None:
        self.line: dict[K, float] = {}  # front first, with the time served in this turn
        self.resting: set[K] = set()
        self._debts: dict[K, float] = {}  # seconds to sit out

    def enrol(self, members: Mapping[K, object]) -> None:
        """Makes these the line. Newcomers go to the back."""
        for key in self.line.keys() - members.keys():
            del self.line[key]
            self._forgive(key)
        self.line.update({key: 0.0 for key in members if key not in self.line})

    def serve(self, key: K, elapsed: float, part: float = 1.0) -> None:
        """`part` is how much of the time it deserves to be served."""
        if part >= 1:
            self._forgive(key)
        else:
            debt = self._debts.get(key, 0.0) + elapsed * (1 / part - 1)
            self._debts[key] = min(debt, LONGEST_REST_S)
        self.line[key] += elapsed
        if self.line[key] >= TURN_S:
            del self.line[key]
            self.line[key] = 0.0
            # A shorter rest would be spent on the two hand-overs.
            if self._debts.get(key, 0.0) >= TURN_S:
                self.resting.add(key)

    def wait(self, key: K, elapsed: float, *, in_vain: bool = False) -> None:
        """One who waits in vain gives way, or the room that is kept for it would idle for good."""
        if in_vain and key not in self.resting:
            self._debts[key] = GIVE_WAY_S
            self.resting.add(key)
        elif self._debts.get(key, 0.0) > elapsed:
            self._debts[key] -= elapsed
        else:
            self._forgive(key)

    def _forgive(self, key: K) -> None:
        self._debts.pop(key, None)
        self.resting.discard(key)
