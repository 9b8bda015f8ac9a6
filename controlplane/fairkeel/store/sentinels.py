"""Follows the master that Sentinels name."""

import asyncio
import logging
import time
from collections import deque
from typing import Any

from fairkeel.store.errors import StoreError
from fairkeel.store.server import Server, deadline
from fairkeel.store.url import Place, RedisUrl

# A replaced master takes writes for seconds more, so no error tells of every failover.
ASK_EVERY_S = 0.5
# Short, so that a frozen server leaves part of a call's time for the next.
PATIENCE_S = 0.75

log = logging.getLogger(__name__)


class Master:
    """Stands in for a Server. While that works, no call waits for a Sentinel."""

    def __init__(self, url: RedisUrl) -> None:
        self._url = url
        self._sentinels = deque(Server(url, place, url.sentinel_login) for place in url.places)
        self._server: Server | None = None
        self._is_doubted = True
        self._search: asyncio.Task[StoreError | None] | None = None
        self._search_at = 0.0

    @property
    def place(self) -> Place | None:
        return self._server.place if self._server else None

    async def call(self, *command: str | int) -> Any:
        server = await self._find()
        try:
            return await server.call(*command)
        except (StoreError, asyncio.CancelledError):  # The latter is how a deadline ends it.
            self._is_doubted = self._is_doubted or server is self._server
            raise

    async def close(self) -> None:
        if self._search:
            self._search.cancel()
            await asyncio.wait([self._search])
        for server in filter(None, [self._server, *self._sentinels]):
            await server.close()

    async def _find(self) -> Server:
        is_due = self._is_doubted or time.monotonic() >= self._search_at
        if not self._search or (self._search.done() and is_due):
            self._search_at = time.monotonic() + ASK_EVERY_S
            self._search = asyncio.create_task(self._ask_each())
        # Shielded, since other calls share it.
        if self._is_doubted and (error := await asyncio.shield(self._search)):
            raise type(error)(*error.args)
        assert self._server
        return self._server

    async def _ask_each(self) -> StoreError | None:
        named: dict[Place, StoreError | None] = {}
        failures = []
        for _ in range(len(self._sentinels)):
            sentinel = self._sentinels[0]
            try:
                place = await self._ask(sentinel)
            except StoreError as error:
                failures.append(type(error)(f"the Sentinel at {sentinel.place}: {error}"))
            else:
                if place not in named:
                    named[place] = await self._adopt(place)
                if not named[place]:
                    return None
            self._sentinels.rotate(-1)  # so that the next search begins with one that answers
        # With every Sentinel away, the last master is still the best guess.
        if not named and self.place and not await self._adopt(self.place):
            return None
        # A refusal says more than a Sentinel that is down.
        errors = [*filter(None, named.values()), *failures]
        return min(errors, key=lambda it: type(it) is StoreError)

    async def _ask(self, sentinel: Server) -> Place:
        name = str(self._url.master)
        async with deadline(PATIENCE_S):
            answer = await sentinel.call("SENTINEL", "get-master-addr-by-name", name)
        match answer:
            case [str(host), str(port)] if port.isdecimal():
                return Place(host, int(port))
        raise StoreError(f"it knows no master named {name}")

    async def _adopt(self, place: Place) -> StoreError | None:
        old, url = self._server, self._url
        if place == self.place and not self._is_doubted:
            return None
        server = old if old and old.place == place else Server(url, place, url.login, url.db)
        try:
            async with deadline(PATIENCE_S):
                role = (await server.call("ROLE"))[0]
            if role != "master":
                raise StoreError("it is a replica")
            self._server, self._is_doubted = server, False
        except StoreError as error:
            return type(error)(f"the master at {place}: {error}")
        finally:
            if server is not self._server:
                await server.close()
        if old and old is not server:
            log.warning("the master of Redis is now at %s", place)
            await old.close()  # which ends the calls that still wait for it
        return None
