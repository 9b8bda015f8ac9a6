"""The Redis that `fairkeel run` keeps in its state folder when it is given no other."""

import asyncio
import logging
import os
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

from fairkeel.runtime.child import Child, find_program, spawn
from fairkeel.runtime.failure import Failure
from fairkeel.runtime.state import REDIS_SOCKET, StateFolder, writing_to
from fairkeel.runtime.tasks import alongside
from fairkeel.store.connection import Connection
from fairkeel.store.errors import StoreError
from fairkeel.store.url import RedisUrl

START_PATIENCE_S = 60.0
FIRST_BACKOFF_S = 0.1
MAX_BACKOFF_S = 10.0
LOG_FILE = "redis.log"

_SETTINGS = {
    "port": "0",
    "unixsocket": f"../proxy/work/{REDIS_SOCKET}",
    # Workers may be another user. The folders above the socket keep everyone else out.
    "unixsocketperm": "666",
    "appendonly": "yes",
    # Lease renewals alone make the log grow.
    "auto-aof-rewrite-min-size": "4mb",
    "save": "",
    "loglevel": "warning",
}

log = logging.getLogger(__name__)


def find_redis_server() -> str:
    program = find_program("redis-server")
    if not program:
        raise Failure(
            "cannot find redis-server; install it (Debian: apt install redis-server), "
            "or name a running Redis with --redis"
        )
    return program


@asynccontextmanager
async def private_redis(program: str, state: StateFolder) -> AsyncIterator[RedisUrl]:
    """Yields once Redis answers, and starts it again whenever it dies."""
    async with AsyncExitStack() as stack:
        # A socket's path may have 107 bytes, and the state folder's can be longer.
        work = os.open(state.work, os.O_PATH | os.O_DIRECTORY)
        stack.callback(os.close, work)
        url = RedisUrl(
            text=f"unix:{REDIS_SOCKET}",
            label=str(state.work / REDIS_SOCKET),
            socket_path=f"/proc/self/fd/{work}/{REDIS_SOCKET}",
        )
        with writing_to(state):
            (state.redis / LOG_FILE).unlink(missing_ok=True)
        first = await stack.enter_async_context(_server(program, state))
        await _wait_until_up(first, url, state)
        await stack.enter_async_context(alongside(_keep_alive(first, program, state)))
        yield url


@asynccontextmanager
async def _server(program: str, state: StateFolder) -> AsyncIterator[Child]:
    argv = [program]
    for name, value in _SETTINGS.items():
        argv += [f"--{name}", value]
    with writing_to(state):
        # Appended to, so that a restart does not wipe out the reason for it.
        output = (state.redis / LOG_FILE).open("ab")
    with output:
        out = output.fileno()
        # Its files hold private keys.
        async with spawn(argv, cwd=state.redis, stdout=out, stderr=out, umask=0o077) as child:
            yield child


async def _wait_until_up(child: Child, url: RedisUrl, state: StateFolder) -> None:
    connection = Connection(url)
    deadline = time.monotonic() + START_PATIENCE_S
    try:
        while child.running and time.monotonic() < deadline:
            try:
                return await connection.ping()
            except StoreError:
                await asyncio.sleep(0.01)
    finally:
        await connection.close()
    raise Failure(
        f"the private Redis did not start; see {state.redis / LOG_FILE}, "
        "and if its data is damaged, move that folder away"
    )


async def _keep_alive(first: Child, program: str, state: StateFolder) -> None:
    hint = f"(see {state.redis / LOG_FILE})"
    ending = f"{await first.wait()} {hint}"
    backoff_s = FIRST_BACKOFF_S
    while True:
        log.error("the private Redis %s; starting it again in %g s", ending, backoff_s)
        await asyncio.sleep(backoff_s)
        started = time.monotonic()
        try:
            async with _server(program, state) as child:
                ending = f"{await child.wait()} {hint}"
        except Failure as failure:  # Traffic does not need Redis, so this must not end the command.
            ending = f"did not start ({failure})"
        was_stable = time.monotonic() - started > MAX_BACKOFF_S
        backoff_s = FIRST_BACKOFF_S if was_stable else min(2 * backoff_s, MAX_BACKOFF_S)
