"""The allocator: a state machine that is given the time, the terms and the holders' reports."""

from dataclasses import dataclass

from fairkeel.allocation.figures import Figures
from fairkeel.allocation.messages import Fleet, Grants
from fairkeel.allocation.terms import Terms

SILENCE_S = 3.0
GRACE_S = 3.0


@dataclass(frozen=True)
class Outcome:
    # All that Redis should hold: write each whose epoch is not the stored one, and delete the
    # rest. So a failed write needs no report back. A holder that leaves this has lost its grant.
    grants: Grants
    figures: Figures
    in_grace: bool  # a holder with no grant yet keeps what it has, and waits


class Allocator:
    def __init__(self, stored: Grants, *, alone: bool = False) -> None:
        """Make one at each start or takeover, from the grants found in Redis.

        `alone` promises that nobody holds a grant but those, so that no grace is needed.
        """
        self._stored = stored

    def emptied(self) -> None:
        """Redis has lost its data, so the grace starts again."""

    def step(self, now: float, terms: Terms, fleet: Fleet | None) -> Outcome:
        """Due about every 100 ms. `now` is monotonic; `fleet` is None if Redis was unreadable."""
        return Outcome(self._stored, Figures(), in_grace=True)

    def release(self, consumer: str) -> None:
        """Frees at once the grant of a consumer that has ended its work and left the fleet."""
