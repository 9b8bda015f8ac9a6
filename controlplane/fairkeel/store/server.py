"""One Redis or Sentinel at a fixed place."""

import asyncio
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

from redis import exceptions
from redis.asyncio import Connection, ConnectionPool, Redis, UnixDomainSocketConnection
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff

from fairkeel.store.errors import StoreError, store_error
from fairkeel.store.url import Login, Place, RedisUrl


class Server:
    """Connects on first use, and again after a failure. With no place, to the URL's socket."""

    def __init__(self, url: RedisUrl, place: Place | None, login: Login, db: int = 0) -> None:
        self.place = place
        where: dict[str, Any] = place._asdict() if place else {"path": url.socket_path}
        if url.tls:
            where |= {"connection_class": _TlsConnection, "ca": url.ca}
        elif not place:
            where["connection_class"] = UnixDomainSocketConnection
        pool = ConnectionPool(
            **where,
            db=db,
            username=login.username,
            password=login.password,
            protocol=2,
            driver_info=None,  # CLIENT SETINFO would need a right of its own.
            decode_responses=True,
            # Damaged bytes must reach the code that repairs them.
            encoding_errors="surrogateescape",
            # Callers retry in their own loops, and own the deadline. The client's timeouts use
            # asyncio.wait_for, which on Python 3.11 can swallow a cancellation.
            retry=Retry(NoBackoff(), 0),
            socket_timeout=None,
            socket_connect_timeout=None,
        )
        self._client = Redis.from_pool(pool)

    async def call(self, *command: str | int) -> Any:
        try:
            return await self._client.execute_command(*command)  # type: ignore[no-untyped-call]
        except (exceptions.RedisError, OSError) as error:
            raise store_error(error) from None

    async def close(self) -> None:
        await self._client.aclose()


@asynccontextmanager
async def deadline(seconds: float) -> AsyncIterator[None]:
    try:
        async with asyncio.timeout(seconds):
            yield
    except TimeoutError:
        raise StoreError(f"no answer within {seconds:g} s") from None


class _TlsConnection(Connection):
    """The client's own would trust the system's authorities beside those that it is given."""

    def __init__(self, *, ca: Path, **options: Any) -> None:
        super().__init__(**options)
        self._ca = ca

    def _connection_arguments(self) -> dict[str, Any]:
        context = _trusting(self._ca, self._ca.stat().st_mtime_ns)
        return {**super()._connection_arguments(), "ssl": context}

    async def disconnect(self, nowait: bool = False, *others: Any, **options: Any) -> None:
        # A polite end of TLS waits 30 s for a frozen server.
        if self._writer:
            self._writer.transport.abort()
        await super().disconnect(nowait, *others, **options)


@lru_cache(maxsize=1)
def _trusting(ca: Path, _changed_at: int) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.load_verify_locations(ca)
    return context
