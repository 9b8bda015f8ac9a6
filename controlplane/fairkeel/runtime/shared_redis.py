"""The first contact with a Redis named by --redis."""

import asyncio
import time

from fairkeel.runtime.failure import Failure
from fairkeel.store.connection import AccessDenied, Connection, StoreError
from fairkeel.store.url import RedisUrl

# Enough for a Redis that is being started at the same moment.
PATIENCE_S = 3.0


async def require_redis(url: RedisUrl) -> None:
    connection = Connection(url)
    deadline = time.monotonic() + PATIENCE_S
    try:
        while True:
            try:
                return await connection.ping()
            except AccessDenied as error:
                raise Failure(
                    f"Redis at {url} refused us ({error}); check the user and password in --redis"
                ) from None
            except StoreError as error:
                if time.monotonic() >= deadline:
                    raise Failure(
                        f"cannot reach Redis at {url} ({error}); start it, or correct --redis"
                    ) from None
            await asyncio.sleep(0.1)
    finally:
        await connection.close()
