"""Keeps Redis holding the wanted snapshot, for as long as this control plane has the lease."""

import asyncio
import logging
import time
from contextlib import suppress
from typing import Literal

from fairkeel.model.config import Config
from fairkeel.model.overrides import Key, Override, merge
from fairkeel.model.snapshot import FORMAT, Renderer, Snapshot
from fairkeel.reconcile import plan
from fairkeel.reconcile.desired import Desired
from fairkeel.reconcile.tracked import Tracked
from fairkeel.store.connection import Connection
from fairkeel.store.errors import NewerFormat, StoreError
from fairkeel.store.lease import Lease
from fairkeel.store.snapshots import Head, SnapshotStore, Stored

RENEW_EVERY_S = 0.5
VERIFY_EVERY_S = 10.0
# How long a standby leaves an emptied Redis to the publisher, whose memory may be the fresher.
DEFER_S = 2.0

log = logging.getLogger(__name__)


class Publisher:
    """The public attributes say how the last round went, for status."""

    def __init__(
        self, connection: Connection, lease: Lease, desired: Desired, tracked: Tracked
    ) -> None:
        self.wanted: Snapshot | None = None  # None until the overrides have been read
        self.config: Config | None = None  # the one behind `wanted`, with its overrides
        self.round_ended = asyncio.Event()  # for one listener, which clears it
        self.role: Literal["publisher", "standby"] = "standby"
        # The last head read or written. It outlives an emptied Redis, so versions never go back.
        self.head: Head | None = None
        self.error: StoreError | NewerFormat | None = None

        self._url = connection.url
        self._store = SnapshotStore(connection)
        self._lease = lease
        self._desired = desired
        self._tracked = tracked
        self._renderer = Renderer()
        self._rendered_from: tuple[Config, dict[Key, Override]] | None = None
        self._defer_until: float | None = None
        self._written: Stored | None = None
        self._announced_role: str | None = None
        self._wake = asyncio.Event()

    def wake(self) -> None:
        """Starts the next round now: the configuration or the overrides have changed."""
        self._wake.set()

    async def start(self) -> None:
        """A first round, which raises StoreError or NewerFormat where later ones only report."""
        await self._round(verify=True)

    async def run(self) -> None:
        """Reconciles until cancelled."""
        verify_at = time.monotonic() + VERIFY_EVERY_S
        while True:
            self._wake.clear()
            verify = time.monotonic() >= verify_at
            if verify:
                verify_at = time.monotonic() + VERIFY_EVERY_S
            await self.reconcile(verify=verify)
            with suppress(TimeoutError):
                async with asyncio.timeout(RENEW_EVERY_S):
                    await self._wake.wait()

    async def resign(self) -> None:
        """Lets a standby take over at once."""
        self.role = "standby"
        with suppress(StoreError):  # The lease then expires by itself.
            await self._lease.release()

    async def reconcile(self, *, verify: bool = False) -> None:
        """One round. It trusts a head that it wrote itself, unless told to verify the parts."""
        try:
            await self._round(verify)
        except NewerFormat as error:
            self._fail(error, str(error))
            # Holding on would keep the newer release from publishing.
            await self.resign()
        except StoreError as error:
            self._fail(error, f"cannot use Redis at {self._url} ({error}); trying again")
        else:
            if self.error:
                log.info("Redis at %s is usable again", self._url)
            self.error = None
            self.round_ended.set()

    async def _round(self, verify: bool) -> None:
        found = await self._store.read_head()
        await self._tracked.sync(verify=verify)
        if not self._desired.is_known:
            # It leaves the lease, and the last snapshot, to a control plane that knows more.
            self.head = found or self.head
            return
        if self._defers(found) or not await self._lease.hold():
            self._become("standby")
            self.head = found or self.head
            self._written = None
            await self._render()
            return
        self._become("publisher")
        stored = self._written
        if not stored or stored.head != found or verify:
            stored = await self._store.read()
            # Overrides that are read after a snapshot cannot be older than those that it carries.
            await self._tracked.sync()
        await self._publish(stored)

    def _defers(self, found: Head | None) -> bool:
        if found or self._announced_role != "standby":
            self._defer_until = None
            return False
        self._defer_until = self._defer_until or time.monotonic() + DEFER_S
        return time.monotonic() < self._defer_until

    async def _render(self) -> tuple[Snapshot, int]:
        """The wanted snapshot, and the revision of the overrides in it."""
        revision, inputs = self._tracked.revision, (self._desired.config, self._tracked.live)
        if not self.wanted or inputs != self._rendered_from:
            # In a thread, so that a large configuration does not hold up the admin API.
            config = await asyncio.to_thread(merge, *inputs)
            self.wanted = await asyncio.to_thread(self._renderer.render, config)
            self.config, self._rendered_from = config, inputs
        return self.wanted, revision

    async def _publish(self, stored: Stored) -> None:
        wanted, revision = await self._render()
        version = plan.next_version(wanted.digest, self.head, stored.head)
        head = Head(FORMAT, version, wanted.digest, self._lease.holder, revision)
        if stored is self._written and stored.head == head:
            return
        changes = plan.changes_between(stored.parts, wanted.parts)
        text = stored.head_text
        if changes or stored.head != head:
            # Until the write is confirmed, what Redis holds is unknown.
            is_ours, self._written = stored is self._written, None
            base = stored.head.digest if is_ours and stored.head else plan.base_of(stored)
            if not await self._store.write(head, replaces=text, base=base, changes=changes):
                return
            text = head.encode()
            if head == self.head:
                log.warning("Redis had lost or altered snapshot %d; wrote it again", version)
            elif not self.head or self.head.version != version:
                log.info("published snapshot %d", version)
        self.head = head
        self._written = Stored(text, head, wanted.parts)

    def _become(self, role: Literal["publisher", "standby"]) -> None:
        if role == "standby" and self._announced_role != role:
            log.info("another control plane is publishing; standing by")
        elif role == "publisher" and self._announced_role == "standby":
            log.info("taking over as the publisher")
        self.role = self._announced_role = role

    def _fail(self, error: StoreError | NewerFormat, message: str) -> None:
        if not self.error or isinstance(self.error, StoreError) != isinstance(error, StoreError):
            log.error("%s", message)
        self.error = error
        # Redis may come back with anything in it.
        self._written = None
