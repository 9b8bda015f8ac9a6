"""Draws the demo: a live table on a terminal, and plain lines anywhere else."""

import logging
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from rich.console import Console
from rich.live import Live
from rich.table import Table
from rich.text import Text

from fairkeel.demo import traffic
from fairkeel.demo.figures import Row
from fairkeel.demo.traffic import Totals
from fairkeel.model.address import Address

LONGEST_BAR = 10


@dataclass(frozen=True)
class View:
    draw: Callable[[Sequence[Row], Totals], None]
    every_s: float


def introduction(listen: Address, status: Address, admin: Address, config: Path) -> str:
    return f"""
Sending {traffic.REQUESTS_PER_S:g} requests a second; {traffic.COSTLY_SHARE:.0%} are costly, \
and take {traffic.COSTLY_S:g} s anywhere.
Each goes to the endpoint that holds the fewest, so the faster ones serve more.

  A request      curl http://{listen}/
  A costly one   curl 'http://{listen}/?delay=10'
  The proxy      curl http://{status}/status
  The admin API  curl http://{admin}/v1/status
  Edit, live     {config}

Ctrl-C stops the demo and removes its files.
"""


@contextmanager
def open_view(heading: str) -> Iterator[View]:
    print(heading, flush=True)
    console = Console(highlight=False)
    if not sys.stdout.isatty() or console.is_dumb_terminal:
        yield View(lambda rows, totals: print(line(rows, totals), flush=True), every_s=2.0)
        return
    # Redirected, the log would leave the file that the user sent it to.
    live = Live(console=console, auto_refresh=False, redirect_stderr=sys.stderr.isatty())
    with live, _logging_to_current_stderr():
        yield View(lambda rows, totals: live.update(table(rows, totals), refresh=True), 0.25)


@contextmanager
def until_nobody_reads() -> Iterator[None]:
    """Ends the block quietly when a reader such as `head` has had enough."""
    try:
        yield
    except BrokenPipeError:
        # Python flushes once more as it exits, and would complain.
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), sys.stdout.fileno())


def line(rows: Sequence[Row], totals: Totals) -> str:
    return " | ".join([*map(_phrase, rows), _totals(totals)])


def table(rows: Sequence[Row], totals: Totals) -> Table:
    result = Table(box=None, pad_edge=False, caption=_totals(totals), caption_justify="left")
    result.add_column("Endpoint", no_wrap=True)
    result.add_column("Address", no_wrap=True)
    for title in ("Takes", "Weight", "Served", "Counted", "Holds"):
        result.add_column(title, justify="right", no_wrap=True)
    result.add_column(width=LONGEST_BAR, style="cyan", no_wrap=True)
    for row in rows:
        name, takes, served, holds = None, None, None, None
        if echo := row.echo:
            name, takes, served, holds = echo.name, f"{echo.delay:g} s", echo.served, echo.active
        cells = (name, row.address, takes, row.weight, served, row.counted, holds)
        bar = "#" * min(holds or row.counted or 0, LONGEST_BAR)
        result.add_row(*(Text("-" if cell is None else str(cell)) for cell in cells), bar)
    return result


def _phrase(row: Row) -> str:
    if row.echo is None:
        return f"{row.name} holds {row.counted}"
    return f"{row.name} holds {row.echo.active}, served {row.echo.served}"


def _totals(totals: Totals) -> str:
    return f"{totals.answered} answered, {totals.failed} failed"


@contextmanager
def _logging_to_current_stderr() -> Iterator[None]:
    """Live swaps sys.stderr for one that prints above the table, but handlers keep the old one."""
    with ExitStack() as stack:
        for handler in logging.getLogger().handlers:
            if isinstance(handler, logging.StreamHandler) and handler.stream is sys.__stderr__:
                stack.callback(handler.setStream, handler.stream)
                handler.setStream(sys.stderr)
        yield
