"""Child processes that cannot outlive the command."""

import asyncio
import ctypes
import os
import shutil
import signal
import subprocess
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from fairkeel.runtime.failure import Failure

STOP_PATIENCE_S = 5.0

_PR_SET_PDEATHSIG = 1
# Looked up now: between fork and exec, the dynamic loader's lock may belong to a lost thread.
_prctl = ctypes.CDLL(None).prctl


def find_program(*names: str) -> str | None:
    """The first of `names` on PATH or in /usr/sbin, which a plain user's PATH lacks."""
    path = os.pathsep.join([*os.get_exec_path(), "/usr/sbin"])
    for name in names:
        if found := shutil.which(name, path=path):
            return os.path.abspath(found)
    return None


def tie_to_this_process(if_orphaned: signal.Signals) -> Callable[[], None]:
    """What a child runs before its program, so that it gets the signal when this process dies."""
    parent = os.getpid()

    def tie() -> None:
        _prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(if_orphaned))
        if os.getppid() != parent:
            os._exit(1)

    return tie


class Child:
    """The leader of a process group. When it ends, so does the rest of the group."""

    def __init__(self, process: asyncio.subprocess.Process) -> None:
        self._process = process
        self._ended = asyncio.create_task(self._sweep())

    @property
    def running(self) -> bool:
        return self._process.returncode is None

    def send(self, number: signal.Signals) -> None:
        if self.running:
            with suppress(ProcessLookupError):
                os.kill(self._process.pid, number)

    async def wait(self) -> str:
        """Returns how it ended, in words that follow its name."""
        code = await asyncio.shield(self._ended)
        return f"was killed by signal {-code}" if code < 0 else f"exited with status {code}"

    async def wait_for(self, patience_s: float) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(patience_s):
                await self.wait()

    async def stop(self) -> None:
        try:
            self.send(signal.SIGTERM)
            await self.wait_for(STOP_PATIENCE_S)
        finally:
            self.send(signal.SIGKILL)
            await self.wait()

    async def _sweep(self) -> int:
        code = await self._process.wait()
        # Orphans are not ours to wait for, and stay as zombies where nothing reaps them.
        with suppress(ProcessLookupError):
            for _ in range(50):
                os.killpg(self._process.pid, signal.SIGKILL)
                await asyncio.sleep(0.01)
        return code


@asynccontextmanager
async def spawn(
    argv: Sequence[str],
    *,
    cwd: Path | None = None,
    stdin: int = subprocess.DEVNULL,
    stdout: int | None = subprocess.DEVNULL,
    stderr: int | None = None,
    if_orphaned: signal.Signals = signal.SIGKILL,
    umask: int = -1,
) -> AsyncIterator[Child]:
    """Runs a program for as long as the block does.

    It gets a session of its own, so that a terminal's Ctrl-C reaches only the command. The kernel
    sends it `if_orphaned` should the command die without cleaning up.
    """
    try:
        process = await asyncio.create_subprocess_exec(
            *argv,
            cwd=cwd,
            stdin=stdin,
            stdout=stdout,
            stderr=stderr,
            umask=umask,
            start_new_session=True,
            preexec_fn=tie_to_this_process(if_orphaned),
        )
    except OSError as error:
        raise Failure(f"cannot run {argv[0]}: {error.strerror}") from None
    child = Child(process)
    try:
        yield child
    finally:
        await child.stop()
