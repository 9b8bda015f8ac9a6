"""A Redis connection on which every call has a deadline and fails in one way."""

import asyncio
from typing import Any

from redis import exceptions
from redis.asyncio import Redis
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff

from fairkeel.store.url import RedisUrl

TIMEOUT_S = 2.0
# Further calls wait their turn. The client would fail them, the lease's renewal among them.
MOST_CALLS = 16


class StoreError(Exception):
    """Redis did not answer, or refused a command."""


class AccessDenied(StoreError):
    """Redis wants other credentials, so trying again will not help."""


class NewerFormat(Exception):
    """Redis holds data that only a later release may replace."""

    def __init__(self, what: str, found: int, ours: int) -> None:
        super().__init__(
            f"Redis holds {what} of format {found}, and this release writes format {ours}; "
            "upgrade Fairkeel, or give it another Redis database"
        )


class Connection:
    """Connects on first use, and again after a failure."""

    def __init__(self, url: RedisUrl) -> None:
        self.url = url
        self._turns = asyncio.Semaphore(MOST_CALLS)
        self._client = Redis(
            host=url.host,
            port=url.port,
            unix_socket_path=url.socket_path,
            db=url.db,
            username=url.username,
            password=url.password,
            protocol=2,
            decode_responses=True,
            # Damaged bytes must reach the code that repairs them.
            encoding_errors="surrogateescape",
            # Callers retry in their own loops, and `call` owns the deadline. The client's timeouts
            # use asyncio.wait_for, which on Python 3.11 can swallow a cancellation.
            retry=Retry(NoBackoff(), 0),
            socket_timeout=None,
            socket_connect_timeout=None,
        )

    async def call(self, *command: str | int, timeout_s: float = TIMEOUT_S) -> Any:
        try:
            async with asyncio.timeout(timeout_s), self._turns:
                return await self._client.execute_command(*command)  # type: ignore[no-untyped-call]
        except TimeoutError:
            raise StoreError(f"no answer within {timeout_s:g} s") from None
        except (exceptions.AuthenticationError, exceptions.NoPermissionError) as error:
            raise AccessDenied(_reason(error)) from error
        except (exceptions.RedisError, OSError) as error:
            raise StoreError(_reason(error)) from error

    async def ping(self) -> None:
        await self.call("PING")

    async def close(self) -> None:
        await self._client.aclose()


def _reason(error: Exception) -> str:
    # The client wraps a socket's error in a sentence that repeats the address twice.
    cause = error.__context__
    if isinstance(cause, ConnectionRefusedError):
        return "connection refused"
    if isinstance(cause, OSError) and cause.strerror:
        return cause.strerror.lower()
    return " ".join(str(error).split()).rstrip(".")
