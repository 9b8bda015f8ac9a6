"""Runs a command only while a consumer holds a grant for it."""

import math
import os
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from queue import Empty, SimpleQueue

from fairkeel.api.client import AdminError
from fairkeel.api.consumer_client import ConsumerClient, Lost, Refused
from fairkeel.runtime.child import tie_to_this_process

ASK_EVERY_S = 0.2
RENEW_EVERY_S = 0.5

# From 124 on, as timeout(1) and shells have them.
LOST, TIMED_OUT, FAILED, CANNOT_RUN, NOT_FOUND, SIGNALLED = 123, 124, 125, 126, 127, 128

_FORWARDED = (
    signal.SIGHUP,
    signal.SIGINT,
    signal.SIGQUIT,
    signal.SIGTERM,
    signal.SIGUSR1,
    signal.SIGUSR2,
    signal.SIGWINCH,
)
_WAKE = 0


@dataclass(frozen=True)
class Patience:
    wait_s: float | None  # for the grant
    silence_s: float | None  # with no renewal, while the command runs
    kill_s: float  # between TERM and KILL


class _Ended(Exception):
    def __init__(self, code: int, message: str = "") -> None:
        super().__init__(message)
        self.code = code


class Granted:
    """For the main thread, whose signal handlers it takes over."""

    def __init__(
        self, consumer: ConsumerClient, patience: Patience, warn: Callable[[str], None]
    ) -> None:
        self._consumer = consumer
        self._patience = patience
        self._warn = warn
        self._warned: list[str] = []
        self._events: SimpleQueue[int] = SimpleQueue()
        self._renewed_at = 0.0
        self._is_lost = False
        self._done = threading.Event()

    def run(self, argv: Sequence[str]) -> tuple[int, str]:
        """The exit code, and a message if that is not the command's own."""
        self._catch_signals()
        try:
            self._wait_for_grant()
            return self._supervise(_start(argv)), ""
        except _Ended as end:
            return end.code, str(end)
        finally:
            self._done.set()
            self._consumer.release()

    def _catch_signals(self) -> None:
        for number in _FORWARDED:
            # What nohup has had ignored stays so, for the command too.
            if signal.getsignal(number) is not signal.SIG_IGN:
                signal.signal(number, lambda number, _: self._events.put(number))
        # Ctrl-Z would stop the renewals, and not the command.
        for number in (signal.SIGCHLD, signal.SIGTSTP):
            signal.signal(number, lambda *_: self._events.put(_WAKE))

    def _next_signal(self, timeout_s: float) -> int | None:
        with suppress(Empty):
            return self._events.get(timeout=timeout_s) or None
        return None

    def _wait_for_grant(self) -> None:
        deadline = time.monotonic() + (self._patience.wait_s or math.inf)
        while True:
            try:
                self._renew(running=0)
            except Lost:
                raise _Ended(LOST, "someone released this consumer, so it ran nothing") from None
            except Refused as error:
                raise _Ended(FAILED, str(error)) from None
            except AdminError as error:
                # A first failure is likelier a wrong --admin than an outage.
                if not self._renewed_at:
                    raise _Ended(FAILED, str(error)) from None
                self._warn_once([f"still waiting for the grant: {error}"])
            number = self._next_signal(0 if self._consumer.units else ASK_EVERY_S)
            if number and number != signal.SIGWINCH:
                raise _Ended(SIGNALLED + number)
            if self._consumer.units:
                return
            if time.monotonic() >= deadline:
                raise _Ended(TIMED_OUT, "no grant within --wait-timeout; the command was not run")

    def _renew(self, running: int) -> None:
        self._consumer.renew(running)
        self._renewed_at = time.monotonic()
        self._warn_once(self._consumer.warnings)

    def _warn_once(self, warnings: list[str]) -> None:
        # A full disk or a closed pipe must not end the renewals.
        with suppress(OSError):
            for warning in warnings if warnings != self._warned else ():
                self._warn(warning)
        self._warned = warnings

    def _keep_renewing(self) -> None:
        while not self._done.is_set():
            try:
                self._renew(running=1)
            except Lost:
                self._is_lost = True
                self._events.put(_WAKE)
                return
            except (AdminError, Refused):
                self._warn_once(["cannot renew the grant; the command keeps it and runs on"])
            self._done.wait(RENEW_EVERY_S)

    def _supervise(self, command: subprocess.Popen[bytes]) -> int:
        threading.Thread(target=self._keep_renewing, daemon=True).start()
        silence_s = self._patience.silence_s or math.inf
        try:
            while (code := command.poll()) is None:
                if self._is_lost:
                    raise _Ended(LOST, "the grant was lost, so the command was stopped")
                if time.monotonic() - self._renewed_at > silence_s:
                    raise _Ended(
                        LOST, "no renewal within --max-silence, so the command was stopped"
                    )
                self._forward(command, RENEW_EVERY_S)
            return code if code >= 0 else SIGNALLED - code
        finally:
            self._stop(command)

    def _forward(self, command: subprocess.Popen[bytes], timeout_s: float) -> None:
        if number := self._next_signal(timeout_s):
            _signal_group(command, number)

    def _stop(self, command: subprocess.Popen[bytes]) -> None:
        """Also ends what the command has left behind, which would run with no grant."""
        deadline = time.monotonic() + self._patience.kill_s
        _signal_group(command, signal.SIGTERM)
        while _signal_group(command, 0) and time.monotonic() < deadline:
            self._forward(command, 0.02)
            command.poll()
        _signal_group(command, signal.SIGKILL)
        command.wait()


def _start(argv: Sequence[str]) -> subprocess.Popen[bytes]:
    # In a mere process group of its own, it would be stopped when it read the terminal.
    try:
        return subprocess.Popen(
            argv,
            close_fds=False,
            start_new_session=True,
            preexec_fn=tie_to_this_process(signal.SIGKILL),
        )
    except OSError as error:
        code = NOT_FOUND if isinstance(error, FileNotFoundError) else CANNOT_RUN
        raise _Ended(code, f"cannot run {argv[0]}: {error.strerror}") from None


def _signal_group(command: subprocess.Popen[bytes], number: int) -> bool:
    """Whether anything of it is left that may be signalled."""
    try:
        os.killpg(command.pid, number)
    except (ProcessLookupError, PermissionError):
        return False
    return True
