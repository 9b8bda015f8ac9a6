"""The first contact with a Redis named by --redis."""

import asyncio
import ssl
import time
from pathlib import Path

from fairkeel.runtime.failure import Failure
from fairkeel.runtime.state import REDIS_CA, StateFolder
from fairkeel.store.connection import AccessDenied, Connection, StoreError, Untrusted
from fairkeel.store.url import Place, RedisUrl

# Enough for a Redis that is being started at the same moment.
PATIENCE_S = 3.0

CHECK_LOGIN = "check the user and password in --redis, and that user's rights"


async def require_redis(url: RedisUrl) -> Place | None:
    """Returns where the server was found."""
    connection = Connection(url)
    deadline = time.monotonic() + PATIENCE_S
    try:
        while True:
            try:
                await connection.ping()
            except AccessDenied as error:
                raise Failure(f"Redis at {url} refused us ({error}); {CHECK_LOGIN}") from None
            except Untrusted as error:
                raise Failure(
                    f"cannot verify Redis at {url} against {url.ca} ({error}); "
                    "give its authority with --redis-ca, and use a name that its certificate has"
                ) from None
            except StoreError as error:
                if time.monotonic() >= deadline:
                    raise Failure(
                        f"cannot reach Redis at {url} ({error}); start it, or correct --redis"
                    ) from None
            else:
                return connection.place
            await asyncio.sleep(0.1)
    finally:
        await connection.close()


def require_name(url: RedisUrl, place: Place | None, advice: str) -> None:
    """For a proxy: nginx compares only the DNS names in a certificate."""
    if url.tls and place and place.is_address:
        raise Failure(
            f"nginx cannot match the IP address {place.host} to Redis's certificate; {advice}"
        )


def copy_authorities(ca: Path, state: StateFolder) -> None:
    """To where workers can read them. One that cannot load them is never started again."""
    draft = state.proxy / REDIS_CA
    try:
        draft.write_bytes(ca.read_bytes())
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(draft)
        draft.chmod(0o644)
        draft.replace(state.work / REDIS_CA)
    except OSError as error:
        reason = "no PEM certificates" if isinstance(error, ssl.SSLError) else error.strerror
        raise Failure(f"cannot take Redis's authorities from {ca} ({reason})") from None
