"""`fairkeel top` on a terminal: its keys, and the screen that it borrows."""

import codecs
import errno
import os
import re
import select
import signal
import sys
import termios
import threading
import time
import tty
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from queue import Queue

from rich.console import Console, ScreenContext
from rich.text import Text

from fairkeel.cli.top_tables import tables
from fairkeel.cli.top_view import Line, body, heading
from fairkeel.cli.top_watch import Reading, Watch

_TICK_S = 0.1
# An answer that is overdue by this much makes the figures stale.
_GRACE_S = 2.0
_LONGEST_FILTER = 100
# Arrows and function keys come as sequences, which must not be taken for typed text.
_KEY = re.compile(r"\x1b[\[O][0-?]*[ -/]*[@-~]|.", re.DOTALL)
_ENDINGS = (signal.SIGINT, signal.SIGTERM, signal.SIGQUIT, signal.SIGHUP)


@dataclass
class Controls:
    wanted: str = ""
    is_typing: bool = False
    alone: str | None = None  # the title of the one table that is shown
    is_done: bool = False

    def press(self, key: str, titles: list[str]) -> None:
        if key == "\x1b":
            self.wanted, self.is_typing, self.alone = "", False, None
        elif key == "\t":
            later = titles[titles.index(self.alone) + 1 :] if self.alone in titles else titles
            self.alone = later[0] if later else None
        elif not self.is_typing:
            self.is_done |= key in ("q", "Q")
            self.is_typing = key == "/"
        elif key in ("\n", "\r"):
            self.is_typing = False
        elif key in ("\x7f", "\b"):
            self.wanted = self.wanted[:-1]
        elif key.isprintable():
            self.wanted = (self.wanted + key)[:_LONGEST_FILTER]

    def footer(self) -> Line:
        if self.is_typing:
            return Line(f"Filter: {self.wanted}_   Enter keeps it, Esc clears it", "reverse")
        keys = "q quit   / filter   Tab one table   Esc everything"
        return Line(f"Filter: {self.wanted}   {keys}" if self.wanted else keys, "dim")


@dataclass
class Screen:
    console: Console
    watch: Watch
    controls: Controls
    interval_s: float
    blocks: str
    _is_suspended: bool = False

    def run(self, readings: Iterator[Reading]) -> None:
        """Reads in a thread, so that keys work while the admin API hangs."""
        inbox: Queue[Reading] = Queue(maxsize=1)

        def deliver() -> None:
            for reading in readings:
                inbox.put(reading)

        threading.Thread(target=deliver, daemon=True).start()
        for number in _ENDINGS:
            signal.signal(number, lambda *_: setattr(self.controls, "is_done", True))
        signal.signal(signal.SIGTSTP, lambda *_: setattr(self, "_is_suspended", True))
        while True:
            with _keyboard() as keys, self.console.screen() as screen:
                self._show(screen, keys, inbox)
            if not self._is_suspended:
                return
            self._is_suspended = False
            signal.raise_signal(signal.SIGSTOP)

    def _show(
        self, screen: ScreenContext, keys: Iterator[list[str]], inbox: Queue[Reading]
    ) -> None:
        drawn, titles = None, []
        while not (self.controls.is_done or self._is_suspended):
            if not inbox.empty():
                self.watch.take(inbox.get(), time.monotonic())
                drawn = None
            size, stale_s = self.console.size, self._stale_s()
            if drawn != (size, stale_s):
                drawn = size, stale_s
                found = tables(self.watch, self.controls.wanted)
                titles = [it.titles[0] for it in found]
                found = [it for it in found if it.titles[0] == self.controls.alone] or found
                lines = heading(self.watch, stale_s)
                room = max(size.height - len(lines) - 1, 0)
                lines += body(found, size.width, room, self.blocks) or [Line("Nothing matches.")]
                lines += [Line("")] * (size.height - len(lines) - 1) + [self.controls.footer()]
                text = Text("\n", no_wrap=True, overflow="ellipsis")
                screen.update(text.join(Text(*line) for line in lines))
            for key in next(keys):
                self.controls.press(key, titles)
                drawn = None

    def _stale_s(self) -> int | None:
        age = time.monotonic() - self.watch.heard_at
        return int(age) if self.watch.is_failing or age > self.interval_s + _GRACE_S else None


@contextmanager
def _keyboard() -> Iterator[Iterator[list[str]]]:
    """Gives the keys of each tick."""
    if not (sys.stdin and sys.stdin.isatty()):
        yield _keys([])
        return
    modes = termios.tcgetattr(sys.stdin)
    tty.setcbreak(sys.stdin)
    try:
        yield _keys([sys.stdin.fileno()])
    finally:
        with suppress(termios.error):  # it has hung up
            termios.tcsetattr(sys.stdin, termios.TCSAFLUSH, modes)


def _keys(inputs: list[int]) -> Iterator[list[str]]:
    decoder = codecs.getincrementaldecoder("utf-8")("ignore")
    while True:
        ready, _, _ = select.select(inputs, [], [], _TICK_S)
        typed = os.read(ready[0], 4096) if ready else b""
        if ready and not typed:
            raise OSError(errno.EIO, "the terminal has hung up")
        yield _KEY.findall(decoder.decode(typed))
