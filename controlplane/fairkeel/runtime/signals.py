"""Turns signals into events, so that commands act on them in their own order."""

import asyncio
import signal
from collections.abc import Callable

from fairkeel.runtime.tasks import Job, first_of


class Signals:
    def __init__(self) -> None:
        self.stop = asyncio.Event()
        self.abort = asyncio.Event()
        self.reload = asyncio.Event()

    def request_stop(self) -> None:
        """The first request drains; the second does not wait."""
        (self.abort if self.stop.is_set() else self.stop).set()


def run_in_foreground(command: Callable[[Signals], Job]) -> None:
    """Runs a command to its end. A second request to stop cancels it."""

    async def supervise() -> None:
        signals = Signals()
        loop = asyncio.get_running_loop()
        # SIGQUIT is how nginx is told to drain, and so the stop signal of OpenResty's images.
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGQUIT):
            loop.add_signal_handler(number, signals.request_stop)
        loop.add_signal_handler(signal.SIGHUP, signals.reload.set)
        await first_of(command(signals), signals.abort.wait())

    asyncio.run(supervise())
