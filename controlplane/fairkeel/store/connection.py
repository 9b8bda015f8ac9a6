"""A Redis connection on which every call has a deadline and fails in one way."""

import asyncio
from typing import Any

from fairkeel.store.sentinels import Master
from fairkeel.store.server import Server, deadline
from fairkeel.store.url import Place, RedisUrl

TIMEOUT_S = 2.0
# Further calls wait their turn. The client would fail them, the lease's renewal among them.
MOST_CALLS = 16


class Connection:
    """Connects on first use, and again after a failure or a failover."""

    def __init__(self, url: RedisUrl) -> None:
        self.url = url
        self._turns = asyncio.Semaphore(MOST_CALLS)
        first = next(iter(url.places), None)
        self._server = Master(url) if url.master else Server(url, first, url.login, url.db)

    @property
    def place(self) -> Place | None:
        """Of the server; None for a socket, and until Sentinels have named one."""
        return self._server.place

    async def call(self, *command: str | int, timeout_s: float = TIMEOUT_S) -> Any:
        async with deadline(timeout_s), self._turns:
            return await self._server.call(*command)

    async def ping(self) -> None:
        await self.call("PING")

    async def close(self) -> None:
        await self._server.close()
