"""`fairkeel top`."""

import errno
import io
import json
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from itertools import chain, islice

import click
from rich.console import Console

from fairkeel.api.client import AdminClient
from fairkeel.cli import flags, values
from fairkeel.cli.client_flags import client_flags
from fairkeel.cli.top_screen import Controls, Screen
from fairkeel.cli.top_tables import tables
from fairkeel.cli.top_view import ASCII_BLOCKS, BLOCKS, body, heading
from fairkeel.cli.top_watch import Reading, Watch, read
from fairkeel.model.address import Address
from fairkeel.model.problem import printable
from fairkeel.runtime.pipes import until_nobody_reads


@click.command()
@click.argument("words", nargs=-1, metavar="[NAME]...")
@client_flags
@flags.flag(
    "--interval",
    "interval_s",
    type=values.duration("100ms", "1h"),
    default="1s",
    help="The pause between readings.",
)
@click.option(
    "--count", type=click.IntRange(1, 10**9), metavar="N", help="End after so many readings."
)
def top(
    words: tuple[str, ...],
    admin: Address,
    token: str | None,
    as_json: bool,
    interval_s: float,
    count: int | None,
) -> None:
    """Watch load, queues, budgets and problems, live.

    Each NAME, or part of one, narrows it to the rows that have it.
    """
    if words and as_json:
        raise click.UsageError("--json prints whole answers; remove it, or the name")
    client, wanted = AdminClient(admin, token), printable(" ".join(words))
    first = read(client)
    if first.status is None:  # more likely a wrong address or token than an outage
        raise click.ClickException(str(first.error))
    readings = islice(chain([first], _later(client, interval_s)), count)

    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    console = Console()
    blocks = BLOCKS if console.encoding.startswith("utf") else ASCII_BLOCKS
    with suppress(KeyboardInterrupt), until_nobody_reads():
        if as_json:
            _print_documents(readings)
        elif count or not sys.stdout.isatty() or console.is_dumb_terminal:
            _print_frames(readings, wanted, blocks)
        else:
            watch = Watch()
            watch.take(next(readings), time.monotonic())
            try:
                Screen(console, watch, Controls(wanted), interval_s, blocks).run(readings)
            except OSError as error:
                if error.errno != errno.EIO:  # the terminal has hung up
                    raise


def _later(client: AdminClient, interval_s: float) -> Iterator[Reading]:
    while True:
        time.sleep(interval_s)
        yield read(client)


def _print_documents(readings: Iterable[Reading]) -> None:
    for reading in readings:
        print(json.dumps({"time": _now(), **vars(reading)}), flush=True)


def _print_frames(readings: Iterable[Reading], wanted: str, blocks: str) -> None:
    watch = Watch()
    for reading in readings:
        watch.take(reading, time.monotonic())
        if watch.is_failing:  # old figures under a new time would mislead
            lines = heading(watch, time.monotonic() - watch.heard_at)[:1]
        else:
            lines = heading(watch, None) + body(tables(watch, wanted), None, None, blocks)
        print(_now(), "\n".join(line.text for line in lines), end="\n\n", flush=True)


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
