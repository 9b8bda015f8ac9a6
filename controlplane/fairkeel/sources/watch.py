"""Follows a configuration file as it changes.

File system events only say when to look. Whether anything changed is decided by stat, through
any symlinks, so every way of replacing a file is one case and its neighbours cost no parsing.
"""

import asyncio
import logging
import os
import stat
import time
from collections.abc import AsyncGenerator
from contextlib import aclosing
from pathlib import Path
from typing import NamedTuple

from watchfiles import awatch

from fairkeel.sources.file import Loaded, parse, read

log = logging.getLogger(__name__)
# It announces every event in the folder, which never ends if our own log is there.
logging.getLogger("watchfiles").setLevel(logging.WARNING)

_QUIET_S = 0.05
_LONGEST_HOLD_OFF_S = 1.0
# For changes that raise no event in the folder, as with a bind-mounted file or NFS.
_BACKSTOP_MS = 500
_EVENT_BATCH_MS = 25


class _Stamp(NamedTuple):
    identity: tuple[int, int]
    is_pipe: bool
    size: int
    mtime_ns: int
    ctime_ns: int


async def watch(path: Path, since: Loaded) -> AsyncGenerator[Loaded, None]:
    """Yield each result that differs from the one before it, starting from `since`."""
    last = since
    async with aclosing(_contents(path)) as contents:
        async for content in contents:
            if isinstance(content, bytes):
                content = await asyncio.to_thread(parse, content, str(path))
            if content != last:
                last = content
                yield last


async def _contents(path: Path) -> AsyncGenerator[bytes | Loaded, None]:
    last_stamp: _Stamp | None = None
    last_content: bytes | Loaded | None = None
    async with aclosing(_wake_ups(path)) as wake_ups:
        async for _ in wake_ups:
            stamp = _stamp(path)
            if stamp and stamp.is_pipe:  # as from `<(command)`: it can be read only once
                continue
            if stamp == last_stamp and isinstance(last_content, bytes):
                continue
            last_stamp, content = await _read_when_quiet(path)
            if content != last_content:
                last_content = content
                yield content


async def _read_when_quiet(path: Path) -> tuple[_Stamp | None, bytes | Loaded]:
    deadline = time.monotonic() + _LONGEST_HOLD_OFF_S
    while True:
        before = _stamp(path)
        await asyncio.sleep(_QUIET_S)
        content = await asyncio.to_thread(read, path)
        after = _stamp(path)
        if after == before:
            return before, content
        # A file that is forever being renamed over never goes quiet, but is always whole.
        if time.monotonic() > deadline and before and after and before.identity != after.identity:
            return before, content


async def _wake_ups(path: Path) -> AsyncGenerator[None, None]:
    """Yield at once, then whenever the file may have changed."""
    has_warned = False
    while True:
        yield
        if folders := _folders(path):
            try:
                async with aclosing(_events(folders)) as events:
                    async for _ in events:
                        if _folders(path) != folders:
                            break
                        yield
                continue
            except FileNotFoundError:
                pass  # the folder went just now
            except (OSError, RuntimeError) as error:
                if not has_warned:
                    log.warning("cannot watch %s, so polling it: %s", path, error)
                has_warned = True
        await asyncio.sleep(_BACKSTOP_MS / 1000)


def _events(folders: dict[str, tuple[int, int]]) -> AsyncGenerator[object, None]:
    return awatch(
        *folders,
        watch_filter=None,
        recursive=False,
        step=_EVENT_BATCH_MS,
        debounce=_EVENT_BATCH_MS,
        rust_timeout=_BACKSTOP_MS,
        yield_on_timeout=True,
    )


def _folders(path: Path) -> dict[str, tuple[int, int]]:
    """The folders of the name and of its target, with their identities, as either can move."""
    names = {os.path.realpath(path.parent), os.path.dirname(os.path.realpath(path))}
    return {name: stamp.identity for name in names if (stamp := _stamp(Path(name)))}


def _stamp(path: Path) -> _Stamp | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return _Stamp(
        identity=(status.st_dev, status.st_ino),
        is_pipe=stat.S_ISFIFO(status.st_mode),
        size=status.st_size,
        mtime_ns=status.st_mtime_ns,
        ctime_ns=status.st_ctime_ns,
    )
