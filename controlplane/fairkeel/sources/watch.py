"""Follows a configuration file as it changes.

File system events only say when to look. Whether anything changed is decided by stat, through
any symlinks, so every way of replacing a file is one case and its neighbours cost no parsing.
The files that it names lie in many folders, and are polled.
"""

import asyncio
import logging
import os
import time
from collections.abc import AsyncGenerator
from contextlib import aclosing
from pathlib import Path

from watchfiles import awatch

from fairkeel.sources.file import Loaded, parse, read, with_certificates
from fairkeel.sources.named_files import have_changed
from fairkeel.sources.stamp import QUIET_S, Stamp, stamp_of

log = logging.getLogger(__name__)
# It announces every event in the folder, which never ends if our own log is there.
logging.getLogger("watchfiles").setLevel(logging.WARNING)

_LONGEST_HOLD_OFF_S = 1.0
# For changes that raise no event in the folder, as with a bind-mounted file or NFS.
_BACKSTOP_MS = 500
_EVENT_BATCH_MS = 25
# A busy folder wakes us often, and there may be thousands of certificates.
_LEAST_POLL_PAUSE_S = 0.25


async def watch(path: Path, since: Loaded) -> AsyncGenerator[Loaded, None]:
    """Yield each result that differs from the one before it, starting from `since`."""
    last, poll_at = since, 0.0
    async with aclosing(_contents(path)) as contents:
        async for content in contents:
            if content is None and (not (last.pairs or last.named) or time.monotonic() < poll_at):
                continue
            if content is None and await asyncio.to_thread(have_changed, last.named):
                content = last.content
            if isinstance(content, bytes):
                content = await asyncio.to_thread(parse, content, str(path))
            poll_at = time.monotonic() + _LEAST_POLL_PAUSE_S
            before = last
            last = await asyncio.to_thread(
                with_certificates, content or last, path.parent, last.pairs
            )
            if last != before:
                yield last


async def _contents(path: Path) -> AsyncGenerator[bytes | Loaded | None, None]:
    """Yield at every wake-up: None if the file is as it was."""
    last_stamp: Stamp | None = None
    last_content: bytes | Loaded | None = None
    async with aclosing(_wake_ups(path)) as wake_ups:
        async for _ in wake_ups:
            stamp, content = stamp_of(path), last_content
            is_pipe = stamp and stamp.is_pipe  # as from `<(command)`: it can be read only once
            if not is_pipe and not (stamp == last_stamp and isinstance(content, bytes)):
                last_stamp, content = await _read_when_quiet(path)
            yield None if content == last_content else content
            last_content = content


async def _read_when_quiet(path: Path) -> tuple[Stamp | None, bytes | Loaded]:
    deadline = time.monotonic() + _LONGEST_HOLD_OFF_S
    while True:
        before = stamp_of(path)
        await asyncio.sleep(QUIET_S)
        content = await asyncio.to_thread(read, path)
        after = stamp_of(path)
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
    return {name: stamp.identity for name in names if (stamp := stamp_of(Path(name)))}
