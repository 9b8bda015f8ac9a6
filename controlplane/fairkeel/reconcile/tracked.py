"""This control plane's copy of the overrides, from which it refills a Redis that loses them."""

import asyncio
import logging
from collections.abc import Callable, Mapping

from fairkeel.model.overrides import Key, Override
from fairkeel.model.problem import quoted
from fairkeel.store.connection import Connection
from fairkeel.store.errors import StoreError
from fairkeel.store.overrides import OverrideStore, StoredOverrides

Changes = Mapping[Key, Override | None]

# A try fails only if someone else's write came first.
_MOST_TRIES = 50
_CONTENDED = "the overrides keep changing under this write"

log = logging.getLogger(__name__)


class Tracked:
    """Of Redis's copy and this one, the higher revision is the truth."""

    def __init__(self, connection: Connection) -> None:
        self.now_ms = 0  # Redis's time at the last reading
        self._known = StoredOverrides()
        self._store = OverrideStore(connection)
        self._changing = asyncio.Lock()

    @property
    def revision(self) -> int:
        return self._known.revision

    @property
    def live(self) -> dict[Key, Override]:
        entries = self._known.entries.items()
        return {key: it for key, it in entries if it and it.is_live(self.now_ms)}

    @property
    def damaged(self) -> list[Key]:
        return sorted(key for key, it in self._known.entries.items() if it is None)

    async def sync(self, *, verify: bool = False) -> None:
        """Trusts a revision that it knows, unless told to verify the entries."""
        for _ in range(_MOST_TRIES):
            trusted = None if verify else self._known
            found, now_ms = await self._store.read(trusted)
            if found.revision >= self.revision:
                self.now_ms = now_ms
                # The trusted copy is no news, and another sync may have corrected it meanwhile.
                if found is not trusted:
                    self._remember(found)
                return
            if await self._store.replace(found, self._known):
                log.warning("Redis had lost the latest overrides; wrote them again")
        raise StoreError(_CONTENDED)

    async def change(self, decide: Callable[[], Changes]) -> tuple[int, Changes]:
        """Stores, in one step, what `decide` makes of the latest state; None clears a key.

        Returns the new revision, and the changes.
        """
        async with self._changing:
            for _ in range(_MOST_TRIES):
                await self.sync(verify=True)
                old, changes = self._known, decide()
                entries = old.entries.items()
                expired = {key: None for key, it in entries if it and not it.is_live(self.now_ms)}
                # From the clock, so that a write to an emptied Redis outranks older memories.
                new = old.changed(max(old.revision + 1, self.now_ms), {**expired, **changes})
                if await self._store.replace(old, new):
                    self._remember(new)
                    return new.revision, changes
        raise StoreError(_CONTENDED)

    def _remember(self, stored: StoredOverrides) -> None:
        if stored.revision < self.revision or stored == self._known:
            return
        reported, self._known = set(self.damaged), stored
        for key in self.damaged:
            if key not in reported:
                log.warning(
                    "skipping the damaged override %s; set or clear it", quoted("/".join(key))
                )
