"""Finds the other control planes, and whether a takeover would change the configuration."""

import asyncio
from typing import NamedTuple

from fairkeel.model.config import Config
from fairkeel.model.snapshot import digest_of, render
from fairkeel.reconcile.desired import Desired
from fairkeel.store.connection import Connection
from fairkeel.store.errors import StoreError
from fairkeel.store.planes import Note, exchange_notes

NOTE_EVERY_S = 1.0


class Standby(NamedTuple):
    name: str
    differs: bool | None  # from the publisher; None if that is not known


class Peers:
    def __init__(self, connection: Connection, holder: str, desired: Desired) -> None:
        self._connection = connection
        self._holder = holder
        self._desired = desired
        self._notes: dict[str, Note] = {}
        self._digested: Config | None = None
        self._digest = ""

    async def run(self, name: str) -> None:
        while True:
            await self.round(name)
            await asyncio.sleep(NOTE_EVERY_S)

    async def round(self, name: str) -> None:
        config = self._desired.config
        if config is not self._digested:
            self._digest = ""
            # It costs as much as a snapshot, which is wasted with nobody to compare it to.
            if len(self._notes) > 1:
                self._digested, self._digest = config, await asyncio.to_thread(_digest, config)
        try:
            note = Note(name, self._digest)
            self._notes = await exchange_notes(self._connection, self._holder, note)
        except StoreError:  # The publisher reports it.
            self._notes = {}

    def standbys(self, publisher: str) -> list[Standby]:
        theirs = self._notes[publisher].digest if publisher in self._notes else ""
        standbys = [
            Standby(note.name, note.digest != theirs if note.digest and theirs else None)
            for holder, note in self._notes.items()
            if holder != publisher
        ]
        return sorted(standbys, key=lambda it: it.name)


def _digest(config: Config) -> str:
    """Also covers what only the allocator reads, which a snapshot leaves out."""
    claims = [
        (name, sorted(it.uses.items()), it.allocation)
        for name, it in sorted(config.backends.items())
        if it.uses
    ]
    terms = repr((sorted(config.budgets.items()), claims))
    return digest_of({"snapshot": render(config).digest, "terms": terms})
