"""Turns the holders' reports into grants, for as long as this control plane has the lease."""

import asyncio
import logging
import time
from collections.abc import Callable
from contextlib import suppress

from fairkeel.allocation.allocator import Allocator, Outcome
from fairkeel.allocation.figures import Figures
from fairkeel.allocation.messages import Fleet, Grants
from fairkeel.allocation.terms import Terms
from fairkeel.model.config import Config
from fairkeel.model.flow.in_use import limits_of
from fairkeel.reconcile.publisher import Publisher
from fairkeel.reconcile.terms import terms_of
from fairkeel.store.connection import Connection
from fairkeel.store.errors import StoreError
from fairkeel.store.figures import write_figures
from fairkeel.store.grants import GrantStore, Mark, Reading, changes_to
from fairkeel.store.reports import Reports

STEP_EVERY_S = 0.1
SHARE_FIGURES_EVERY_S = 0.25
PAUSE_AFTER_FAULT_S = 1.0

log = logging.getLogger(__name__)


class Granter:
    def __init__(
        self,
        connection: Connection,
        holder: str,
        publisher: Publisher,
        *,
        alone: bool = False,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self.figures: Figures | None = None  # of the last round, if that allocated

        self._connection = connection
        self._store = GrantStore(connection)
        self._holder = holder
        self._publisher = publisher
        self._alone = alone
        self._clock = clock
        self._reports = Reports()
        self._config: Config | None = None
        self._limits: object = None
        self._terms = Terms()
        self._allocator: Allocator | None = None
        self._share_at = 0.0
        # What Redis is known to have held.
        self._mark = Mark()
        self._had_fields = False

    async def run(self) -> None:
        """Allocates until cancelled. With nothing to allocate, it leaves Redis alone."""
        news = self._publisher.round_ended
        while True:
            news.clear()
            try:
                is_due_again = await self.round()
            except Exception:
                # Under `fairkeel run`, the end of this loop would also be the proxy's.
                log.exception("allocation failed; all keep their grants, and it starts again")
                self._allocator, self.figures = None, None
                await asyncio.sleep(PAUSE_AFTER_FAULT_S)
                continue
            with suppress(TimeoutError):
                async with asyncio.timeout(STEP_EVERY_S if is_due_again else None):
                    await news.wait()

    async def round(self) -> bool:
        """False if there is nothing to allocate, or that is another control plane's job."""
        config = self._publisher.config
        if self._publisher.role != "publisher" or config is None:
            self._allocator, self.figures = None, None
            return False
        if config is not self._config:
            self._config, limits = config, limits_of(config)
            if limits != self._limits:
                self._limits, self._terms = limits, terms_of(config)
        if not (self._terms.policies or self._terms.budgets):
            self._idle()
            return False
        try:
            self.figures = await self._allocate()
        except StoreError:  # The publisher reports it.
            self.figures = None
        if self.figures is None and self._allocator:
            self._allocator.step(self._clock(), self._terms, None)
        return True

    def _idle(self) -> None:
        """Where nothing is limited nobody holds a grant, so a first policy meets no grace."""
        self.figures = None
        if self._allocator is None:
            self._allocator = Allocator(Grants(), alone=self._alone)
            self._mark, self._had_fields = Mark(), False
        self._allocator.step(self._clock(), self._terms, Fleet())

    async def _allocate(self) -> Figures | None:
        reading = await self._store.read(whole=self._allocator is None)
        if reading.leader != self._holder:
            self._publisher.wake()
            return None
        allocator = self._allocator_for(reading)
        if allocator is None:
            return None
        # In a thread, so that a large fleet does not hold up the lease and the admin API.
        outcome, changes = await asyncio.to_thread(self._step, allocator, reading)
        is_ours = reading.mark.writer == self._holder
        if (changes or not is_ours) and not await self._write(reading, changes):
            return None
        if self._terms.budgets and self._clock() >= self._share_at:
            self._share_at = self._clock() + SHARE_FIGURES_EVERY_S
            await write_figures(self._connection, self._holder, outcome.figures)
        return outcome.figures

    def _allocator_for(self, reading: Reading) -> Allocator | None:
        """None if another has allocated in between, so that the grants must be read again."""
        mark, known = reading.mark, self._mark
        # A write of ours may have arrived although its answer did not.
        is_expected = mark in (known, known.next(self._holder))
        if self._allocator is None:
            self._allocator = Allocator(reading.grants(), alone=self._alone)
        elif not is_expected and mark.writer not in ("", self._holder):
            self._allocator = None
        elif not is_expected or (self._had_fields and not reading.fields):
            log.warning("Redis had lost the latest grants; writing them again")
            self._allocator.emptied()
        self._mark, self._had_fields = mark, bool(reading.fields)
        return self._allocator

    def _step(self, allocator: Allocator, reading: Reading) -> tuple[Outcome, dict[str, str]]:
        now = self._clock()
        for consumer in reading.texts.released:
            allocator.release(consumer)
        outcome = allocator.step(now, self._terms, self._reports.parse(reading.texts))
        return outcome, changes_to(reading.fields, outcome.grants, is_settled=not outcome.in_grace)

    async def _write(self, reading: Reading, changes: dict[str, str]) -> bool:
        if not await self._store.write(self._holder, changes, replaces=reading.mark):
            return False
        self._mark = reading.mark.next(self._holder)
        self._had_fields = any(changes.values()) or bool(reading.fields.keys() - changes.keys())
        return True
