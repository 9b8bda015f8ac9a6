"""Fetches the Secrets and ConfigMaps that something names, and again whenever one changes.

Of all others only the names and versions are watched, as a cluster may hold gigabytes of them.
A kind is not watched at all until one of its objects is named.
"""

import asyncio
from collections.abc import Callable, Set
from dataclasses import replace

from fairkeel.sources.kubernetes.api import Api, ApiError
from fairkeel.sources.kubernetes.kinds import FETCHED, KINDS, Kind
from fairkeel.sources.kubernetes.objects import Key, Object
from fairkeel.sources.kubernetes.watch import Pace, Watcher

AT_ONCE = 16
RETRY_S = 1.0


class Fetcher:
    def __init__(self, api: Api, notify: Callable[[], None]) -> None:
        """`notify` says that `fetch` has work, or that `faults` has changed."""
        self._api = api
        self._notify = notify
        self._is_needed = {name: asyncio.Event() for name in FETCHED}
        self._wanted: Set[Key] = set()
        self._stale: set[Key] = set()
        self._watch_faults: dict[str, str] = {}
        self._fetch_faults: dict[str, str] = {}
        self._failed: set[Key] = set()

    async def run(self) -> None:
        await asyncio.gather(*map(self._watch, FETCHED), self._retry())

    async def _retry(self) -> None:
        while True:
            await asyncio.sleep(RETRY_S)
            if self._failed:
                self._stale |= self._failed
                self._notify()

    async def _watch(self, name: str) -> None:
        await self._is_needed[name].wait()
        selector = tuple(("fieldSelector", it) for it in FETCHED[name])
        kind = replace(KINDS[name], selector=selector, is_names_only=True)
        await Watcher(self._api, kind, self, Pace()).run()

    def changed(self, key: Key, found: Object | None, *, is_listed: bool) -> None:
        if key in self._wanted:
            self._stale.add(key)
            self._notify()

    def standing(self, kind: Kind, fault: str | None) -> None:
        if fault:
            self._watch_faults[kind.plural] = fault
        else:
            self._watch_faults.pop(kind.plural, None)
            # One may have been deleted between its fetch and the list.
            self._stale.update(key for key in self._wanted if key.kind == kind.name)
        self._notify()

    @property
    def faults(self) -> dict[str, str]:
        """By the kind's plural."""
        return self._watch_faults | (self._fetch_faults if self._failed else {})

    @property
    def has_all(self) -> bool:
        return not self._failed

    async def fetch(self, wanted: Set[Key]) -> dict[Key, Object | None]:
        """What has changed among `wanted`, with None also for what is wanted no longer."""
        found: dict[Key, Object | None] = dict.fromkeys(self._wanted - wanted)
        due = (self._stale & wanted) | (wanted - self._wanted)
        self._wanted, self._stale = wanted, set()
        keys, faults = iter(due), dict[str, str]()

        async def work() -> None:
            for key in keys:
                self._is_needed[key.kind].set()
                # After one fault, each of the rest would wait for its own.
                if (plural := KINDS[key.kind].plural) not in faults:
                    try:
                        found[key] = await self._get(key)
                    except ApiError as error:
                        faults[plural] = str(error)

        await asyncio.gather(*(work() for _ in range(min(len(due), AT_ONCE))))
        self._failed = (self._failed | due) - found.keys()
        self._fetch_faults = faults or self._fetch_faults
        return found

    async def _get(self, key: Key) -> Object | None:
        """By a list, which needs no right beyond those of a watch."""
        kind = KINDS[key.kind]
        query = {"fieldSelector": ",".join((f"metadata.name={key.name}", *FETCHED[key.kind]))}
        items = (await self._api.call("GET", kind.path(key.namespace), query)).get("items")
        return kind.read(items[0]) if items else None
