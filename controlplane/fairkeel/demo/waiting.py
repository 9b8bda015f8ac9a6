"""The two places where a request to the echo backend waits: for a slot, and for a release."""

import asyncio
import time
from collections import deque
from itertools import islice


class Slots:
    """A first-in, first-out semaphore whose size can change. Size 0 has no limit."""

    def __init__(self, size: int) -> None:
        self.size = size
        self._taken = 0
        self._waiters: deque[asyncio.Future[float]] = deque()

    def resize(self, size: int) -> None:
        self.size = size
        self._hand_over(time.monotonic())

    async def take(self) -> float:
        """Wait for a slot; return the time from which it was this caller's."""
        asked_at = time.monotonic()
        turn: asyncio.Future[float] = asyncio.get_running_loop().create_future()
        self._waiters.append(turn)
        self._hand_over(asked_at)
        try:
            return max(asked_at, await turn)
        except asyncio.CancelledError:
            if not turn.cancelled():  # the slot came in the same instant as the cancellation
                self.give_back(time.monotonic())
            raise

    def give_back(self, free_since: float) -> None:
        self._taken -= 1
        self._hand_over(free_since)

    def _hand_over(self, free_since: float) -> None:
        while self._waiters and (self.size == 0 or self._taken < self.size):
            turn = self._waiters.popleft()
            if not turn.cancelled():
                self._taken += 1
                turn.set_result(free_since)


class Holds:
    """Requests parked under a tag, oldest first."""

    def __init__(self) -> None:
        self._tags: dict[asyncio.Future[None], str] = {}

    async def wait(self, tag: str) -> None:
        released: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._tags[released] = tag
        try:
            await released
        finally:
            del self._tags[released]

    def counts(self) -> dict[str, int]:
        counts: dict[str, int] = {}
        for released, tag in self._tags.items():
            if not released.done():
                counts[tag] = counts.get(tag, 0) + 1
        return counts

    def release(self, tag: str | None, count: int | None) -> int:
        matching = (f for f, held in self._tags.items() if tag in (None, held) and not f.done())
        chosen = list(islice(matching, count))
        for released in chosen:
            released.set_result(None)
        return len(chosen)
