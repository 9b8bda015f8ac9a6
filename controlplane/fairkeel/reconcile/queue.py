"""A queue of keys to reconcile: by priority, and within one in turns, so that none starves."""

import asyncio
import heapq
import itertools
import time
from collections import OrderedDict
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from operator import attrgetter
from typing import Generic, TypeVar

K = TypeVar("K", bound=Hashable)

_namespace_of = attrgetter("namespace")


def by_namespace(key: object) -> Sequence[Hashable]:
    return (_namespace_of(key),)


@dataclass(eq=False, slots=True)
class _Entry(Generic[K]):
    key: K
    priority: int
    due: float | None  # None once it is ready


class _Turns(Generic[K]):
    """Groups and entries that take turns. Whoever is served, or is new, goes to the back."""

    __slots__ = ("members",)

    def __init__(self) -> None:
        self.members: OrderedDict[Hashable, _Turns[K] | _Entry[K]] = OrderedDict()

    def insert(self, path: Sequence[Hashable], entry: _Entry[K]) -> None:
        if path:
            self._group(path[0]).insert(path[1:], entry)
        else:
            self.members[entry] = entry

    def remove(self, path: Sequence[Hashable], entry: _Entry[K], *, served: bool) -> None:
        if not path:
            del self.members[entry]
            return
        group = self._group(path[0])
        group.remove(path[1:], entry, served=served)
        if not group.members:
            del self.members[path[0]]
        elif served:
            self.members.move_to_end(path[0])

    def first(self, skipping: Callable[[K], bool]) -> _Entry[K] | None:
        for member in self.members.values():
            found = member.first(skipping) if isinstance(member, _Turns) else member
            if found and not skipping(found.key):
                return found
        return None

    def _group(self, name: Hashable) -> "_Turns[K]":
        group = self.members.get(name)
        if not isinstance(group, _Turns):
            group = self.members[name] = _Turns()
        return group


class Queue(Generic[K]):
    """Each key is pending at most once. A taken key is in progress until `done` or `retry`.

    `path` names the groups that a key belongs to, outermost first.
    """

    def __init__(
        self,
        path: Callable[[K], Sequence[Hashable]] = by_namespace,
        *,
        first_retry_s: float = 0.25,
        longest_retry_s: float = 60.0,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._path = path
        self._first_retry_s = first_retry_s
        self._longest_retry_s = longest_retry_s
        self._clock = clock
        self._pending: dict[K, _Entry[K]] = {}
        self._ready: dict[int, _Turns[K]] = {}
        self._delayed: list[tuple[float, int, _Entry[K]]] = []  # a heap, with stale items
        self._order = itertools.count()
        self._in_progress: dict[K, int] = {}
        self._back_off_s: dict[K, float] = {}
        self._changed = asyncio.Event()

    def __len__(self) -> int:
        return len(self._pending)

    def add(self, key: K, priority: int = 0, *, delay_s: float = 0.0) -> None:
        """A pending key keeps the higher priority and the earlier time."""
        self._promote()
        entry = self._pending.get(key)
        due = self._clock() + delay_s if delay_s > 0 else None
        if entry is None:
            self._pending[key] = entry = _Entry(key, priority, due)
            self._place(entry)
        elif entry.due is not None:
            entry.priority = max(entry.priority, priority)
            if due is None or due < entry.due:
                entry.due = due
                self._place(entry)
        elif priority > entry.priority:
            self._lift(entry, served=False)
            entry.priority = priority
            self._place(entry)
        self._changed.set()

    def take(self) -> K | None:
        self._promote()
        for priority in sorted(self._ready, reverse=True):
            if entry := self._ready[priority].first(self._in_progress.__contains__):
                self._lift(entry, served=True)
                del self._pending[entry.key]
                self._in_progress[entry.key] = priority
                return entry.key
        return None

    async def get(self) -> K:
        while (key := self.take()) is None:
            self._changed.clear()
            wait_s = self._delayed[0][0] - self._clock() if self._delayed else None
            with suppress(TimeoutError):
                async with asyncio.timeout(wait_s):
                    await self._changed.wait()
        return key

    def done(self, key: K) -> None:
        del self._in_progress[key]
        self._back_off_s.pop(key, None)
        self._changed.set()

    def retry(self, key: K) -> None:
        """Adds it again, after a delay that doubles until it is `done`."""
        delay_s = self._back_off_s.get(key, self._first_retry_s)
        self._back_off_s[key] = min(2 * delay_s, self._longest_retry_s)
        self.add(key, self._in_progress.pop(key), delay_s=delay_s)

    def _place(self, entry: _Entry[K]) -> None:
        if entry.due is None:
            self._ready.setdefault(entry.priority, _Turns()).insert(self._path(entry.key), entry)
        else:
            heapq.heappush(self._delayed, (entry.due, next(self._order), entry))

    def _lift(self, entry: _Entry[K], *, served: bool) -> None:
        turns = self._ready[entry.priority]
        turns.remove(self._path(entry.key), entry, served=served)
        if not turns.members:
            del self._ready[entry.priority]

    def _promote(self) -> None:
        if len(self._delayed) > 2 * len(self._pending):
            self._delayed = sorted(item for item in self._delayed if item[0] == item[2].due)
        while self._delayed and self._delayed[0][0] <= self._clock():
            due, _, entry = heapq.heappop(self._delayed)
            if due == entry.due:
                entry.due = None
                self._place(entry)
