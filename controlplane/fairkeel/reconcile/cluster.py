"""Follows a cluster: its watches fill a fair queue, which is worked off into configurations."""

import asyncio
import gc
import logging
import time
from collections.abc import AsyncIterator, Callable
from dataclasses import replace

from fairkeel.model.problem import Problem
from fairkeel.reconcile.feedback import Feedback
from fairkeel.reconcile.queue import Queue
from fairkeel.sources.file import Loaded
from fairkeel.sources.kubernetes.api import Api
from fairkeel.sources.kubernetes.fetcher import Fetcher
from fairkeel.sources.kubernetes.kinds import WATCHED, Kind
from fairkeel.sources.kubernetes.objects import Key, Object, Secret
from fairkeel.sources.kubernetes.options import Options
from fairkeel.sources.kubernetes.translation import Translation
from fairkeel.sources.kubernetes.watch import Pace, Watcher

SOURCE = "Kubernetes"
WAITING = Problem(
    "warning", SOURCE, None, "", "nothing is published until every kind of object has been listed"
)

LISTED, EDITED, ENDPOINTS = range(3)
# So many changes go into one configuration; a backlog must not keep the urgent ones waiting.
BATCH = 250
# Every proxy pays for each snapshot, by its size, so a burst is gathered for about this long.
LEAST_GAP_S, GAP_PER_BACKEND_S, MOST_GAP_S = 0.03, 8e-6, 0.1

log = logging.getLogger(__name__)


class Controller:
    def __init__(self, api: Api, options: Options) -> None:
        self._translation = Translation(options)
        self._feedback = Feedback(api, options, self._translation)
        self._watchers = [Watcher(api, kind, self, Pace()) for kind in WATCHED]
        self._queue: Queue[Key] = Queue()
        self._latest: dict[Key, Object | None] = {}  # of the keys in the queue
        self._unlisted = {kind.name for kind in WATCHED}
        self._faults: dict[str, str] = {}
        self._news = asyncio.Event()
        self._fetcher = Fetcher(api, self._news.set)

    async def run(self, is_publisher: Callable[[], bool]) -> None:
        """Watches, and writes status and Events, until cancelled."""
        watches = (it.run() for it in self._watchers)
        await asyncio.gather(*watches, self._fetcher.run(), self._feedback.run(is_publisher))

    def changed(self, key: Key, found: Object | None, *, is_listed: bool) -> None:
        # Services too, so that a route to a new one does not overtake it.
        priority = ENDPOINTS if key.kind in ("EndpointSlice", "Service") else EDITED
        self._latest[key] = found
        self._queue.add(key, LISTED if is_listed else priority)
        self._news.set()

    def standing(self, kind: Kind, fault: str | None) -> None:
        if fault:
            self._faults[kind.plural] = fault
        else:
            self._unlisted.discard(kind.name)
            if self._faults.pop(kind.plural, None) and not self._faults:
                log.info("following the API server again")
        self._news.set()

    async def updates(self) -> AsyncIterator[Loaded]:
        """None has a configuration until that holds every kind's first list, and all it names."""
        is_first = True
        while await self._news.wait():
            self._news.clear()
            if self._unlisted:
                yield Loaded(None, (*self._fault_problems(), WAITING))
                continue
            started = time.monotonic()
            await self._work(len(self._queue) if is_first else BATCH)
            problems = (*self._fault_problems(), *self._translation.notebook.problems())
            is_known = self._translation.ingresses.inheritance.is_known
            if is_first and not (is_known and self._fetcher.has_all):
                yield Loaded(None, problems)
                continue
            if is_first:
                is_first = False
                log.info("read %d objects from the cluster", len(self._translation.objects))
                # Each full collection would otherwise stop for as long as it takes to visit these.
                gc.collect()
                gc.freeze()
            yield Loaded(self._translation.config, problems)
            if self._queue:
                self._news.set()
            gap_s = LEAST_GAP_S + GAP_PER_BACKEND_S * len(self._translation.config.backends)
            await asyncio.sleep(max(started + min(gap_s, MOST_GAP_S) - time.monotonic(), 0.01))

    async def _work(self, most: int) -> None:
        touched = await self._fetch()  # First, as --configmap bears on every Ingress.
        for _ in range(most):
            if (key := self._queue.take()) is None:
                break
            found = self._latest.pop(key)
            self._translation.put(key, found)
            if not found:  # A TLS Secret may have been replaced by one of another type.
                self._fetcher.changed(key, None, is_listed=False)
            self._queue.done(key)
            touched.add(key)
        touched |= self._translation.settle()
        # So that a route is not closed for a Secret that is only still to be fetched.
        if fetched := await self._fetch():
            touched |= fetched | self._translation.settle()
        self._feedback.review(touched)

    async def _fetch(self) -> set[Key]:
        translation, touched = self._translation, set()
        for _ in range(2):  # --configmap names others
            fetched = await self._fetcher.fetch(translation.ingresses.referenced())
            for key, found in fetched.items():
                held = translation.get(key, Secret)
                if not (held and held.is_tls):
                    translation.put(key, found)
                    touched.add(key)
            if not fetched:
                break
        return touched

    def _fault_problems(self) -> list[Problem]:
        kinds: dict[str, list[str]] = {}
        for plural, fault in sorted((self._fetcher.faults | self._faults).items()):
            kinds.setdefault(fault, []).append(plural)
        return [
            replace(WAITING, severity="error", message=f"cannot follow {', '.join(names)}: {fault}")
            for fault, names in kinds.items()
        ]
