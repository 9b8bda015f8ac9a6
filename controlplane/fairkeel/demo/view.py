"""Draws the demo: in place on a terminal, and block after block anywhere else."""

import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from rich.console import Console, Group
from rich.live import Live
from rich.text import Text

from fairkeel.demo.scenes import Reading, Scene
from fairkeel.demo.traffic import RECENT_S
from fairkeel.model.address import Address

_LONGEST_BAR = 16
# Rich erases by the last drawing's height, and lets another thread change it before it writes.
_WRITING = threading.Lock()


@dataclass(frozen=True)
class View:
    draw: Callable[[Text], None]
    every_s: float


def introduction(listen: Address, admin: Address, config: Path) -> str:
    return f"""\
Dashboard   http://{admin}/  or  fairkeel top --admin {admin}
A request   curl http://{listen}/
Edit, live  {config}
The sides of a pair get the same load. Times are means over {RECENT_S} s. Ctrl-C stops."""


def story(scenes: Sequence[Scene], reading: Reading) -> Text:
    text = Text(no_wrap=True, overflow="crop")
    for number, scene in enumerate(scenes, 1):
        text.append(f"\n{number}. {scene.title}\n", "bold")
        for row in scene.rows(reading):
            text.append(f"   {row.label:<19}{row.figures:<42}")
            text.append("#" * round(min(row.bar, 1) * _LONGEST_BAR) + "\n", "cyan")
    text.rstrip()
    return text


@contextmanager
def open_console() -> Iterator[Console | None]:
    """None if the output is not a terminal.

    nginx logs straight to its standard error, which would tear the story. So where that is the
    terminal too, it becomes a pipe whose lines are printed above the story.
    """
    console = Console(highlight=False)
    if not sys.stdout.isatty() or console.is_dumb_terminal:
        yield None
    elif not sys.stderr.isatty():
        yield console
    else:
        stderr = sys.stderr.fileno()
        terminal, (outlet, inlet) = os.dup(stderr), os.pipe()
        os.dup2(inlet, stderr)
        os.close(inlet)
        relay = threading.Thread(target=_relay, args=(outlet, console), daemon=True)
        relay.start()
        try:
            yield console
        finally:
            os.dup2(terminal, stderr)
            os.close(terminal)
            relay.join(timeout=1)


def _relay(outlet: int, console: Console) -> None:
    with open(outlet, errors="replace") as lines:
        for line in lines:
            with _WRITING, suppress(OSError):  # the terminal has hung up
                console.print(Text(line.rstrip(), "dim"), soft_wrap=True)


@contextmanager
def open_view(console: Console | None, heading: str) -> Iterator[View]:
    if console is None:
        print(heading, flush=True)
        yield View(lambda text: print(text.plain, flush=True), every_s=2.0)
        return
    # Drawn with the story, so that the log cannot push it off the screen.
    top = Text(f"\n{heading}")
    live = Live(top, console=console, auto_refresh=False, redirect_stderr=False)

    def draw(text: Text) -> None:
        with _WRITING:
            live.update(Group(top, text), refresh=True)

    with _WRITING:
        live.start(refresh=True)
    try:
        yield View(draw, every_s=0.5)
    finally:
        with _WRITING:
            live.stop()
