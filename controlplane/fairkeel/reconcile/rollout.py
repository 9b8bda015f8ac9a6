"""Follows a change of the overrides until the proxies have it."""

import asyncio
from collections.abc import Collection
from contextlib import suppress

from fairkeel.model.progress import Pending, pending
from fairkeel.model.weights import Target, configured_weights
from fairkeel.reconcile.desired import Desired
from fairkeel.reconcile.tracked import Changes, Tracked
from fairkeel.store.connection import Connection
from fairkeel.store.errors import NewerFormat, StoreError
from fairkeel.store.fleet import read_fleet
from fairkeel.store.snapshots import SnapshotStore

POLL_EVERY_S = 0.05


class Superseded(Exception):
    """Part of the change has expired or been replaced. The message is that part's name."""


class Rollout:
    """It looks only at Redis, so it works on a standby, and across a takeover."""

    def __init__(
        self,
        connection: Connection,
        desired: Desired,
        tracked: Tracked,
        revision: int,
        changes: Changes,
        draining: Collection[Target] = (),
    ) -> None:
        self.version: int | None = None  # of the first snapshot seen to carry the change
        self._connection = connection
        self._desired = desired
        self._tracked = tracked
        self._revision = revision
        self._changes = changes
        self._draining = draining
        self._config = desired.config
        self._removed: set[Target] = set()

    async def wait(self, timeout_s: float) -> Pending | None:
        """None when it is done, else what was still missing at the timeout."""
        missing: Pending | None = Pending("Redis has not answered")
        with suppress(TimeoutError):
            async with asyncio.timeout(timeout_s):
                while missing := await self._look():
                    await asyncio.sleep(POLL_EVERY_S)
        return missing

    async def _look(self) -> Pending | None:
        try:
            if self.version is None:
                head = await SnapshotStore(self._connection).read_head()
                self.version = head.version if head and head.overrides >= self._revision else None
            fleet = await read_fleet(self._connection)
            # After the reports: an endpoint that has its weight back is not called draining either.
            await self._tracked.sync()
        except (StoreError, NewerFormat) as error:
            return Pending(f"cannot use Redis ({error})")

        live = self._tracked.live
        for key, wanted in self._changes.items():
            found = live.get(key)
            if (found and found.value) != (wanted and wanted.value):
                raise Superseded(key.name)
        if self._config is not self._desired.config:
            self._config = self._desired.config
            self._removed = set(self._draining) - configured_weights(self._config).keys()
        return pending(fleet, self.version, self._draining, self._removed)
