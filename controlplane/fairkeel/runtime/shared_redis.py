"""The first contact with a Redis named by --redis."""

import asyncio
import re
import ssl
import time
from contextlib import suppress
from pathlib import Path

from fairkeel.runtime.failure import Failure
from fairkeel.runtime.state import REDIS_CA, StateFolder
from fairkeel.store.connection import Connection
from fairkeel.store.errors import AccessDenied, StoreError, Untrusted
from fairkeel.store.url import Place, RedisUrl

# Enough for a Redis that is being started at the same moment.
PATIENCE_S = 3.0

CHECK_LOGIN = "check the user and password in --redis, and that user's rights"
ANNOUNCE_NAMES = "set resolve-hostnames and announce-hostnames in Sentinel, and monitor by name"
_CHECK_SENTINEL_LOGIN = "check sentinel_password and sentinel_user, after the '?' in --redis"


async def require_redis(url: RedisUrl) -> Place | None:
    """Returns where the server was found."""
    connection = Connection(url)
    deadline = time.monotonic() + PATIENCE_S
    try:
        while True:
            try:
                await connection.ping()
            except StoreError as error:
                if isinstance(error, AccessDenied | Untrusted) or time.monotonic() >= deadline:
                    raise Failure(_explain(url, error)) from None
            else:
                await _refuse_a_sentinel(url, connection)
                return connection.place
            await asyncio.sleep(0.1)
    finally:
        await connection.close()


def _explain(url: RedisUrl, error: StoreError) -> str:
    reason = str(error)
    if isinstance(error, AccessDenied):
        advice = _CHECK_SENTINEL_LOGIN if reason.startswith("the Sentinel") else CHECK_LOGIN
        return f"Redis at {url} refused us ({reason}); {advice}"
    if isinstance(error, Untrusted):
        advice = "give its authority with --redis-ca, and use a name that its certificate has"
        if reason.startswith("the master") and "IP address mismatch" in reason:
            advice = ANNOUNCE_NAMES
        return f"cannot verify Redis at {url} against {url.ca} ({reason}); {advice}"
    advice = "start it, or correct --redis"
    # That is all that either side shows when only one of them speaks TLS.
    if url.tls and re.search("no answer|TLS failed", reason):
        advice += ": without TLS, it begins with redis and not rediss"
    elif not url.tls and not url.socket_path and re.search("reset by peer|closed by", reason):
        advice += ": for TLS, it begins with rediss"
    return f"cannot reach Redis at {url} ({reason}); {advice}"


async def _refuse_a_sentinel(url: RedisUrl, connection: Connection) -> None:
    """It answers a ping like any server."""
    with suppress(StoreError):
        if (await connection.call("ROLE"))[0] == "sentinel":
            raise Failure(
                f"{url} is a Sentinel; "
                f"write --redis as {'rediss' if url.tls else 'redis'}+sentinel://HOST:PORT/MASTER"
            )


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
