"""The flow policies in the status document, for people."""

from collections.abc import Iterator, Mapping
from typing import Any

import click

from fairkeel.cli.columns import aligned
from fairkeel.model.problem import printable, shortened

_LIMITS = ("nominal", "reserved", "most")
_COUNTS = ("held", "waiting", "admitted", "queued")


def print_policy(name: str, policy: Any) -> None:
    seats = "" if policy["seats"] is None else f" of {policy['seats']}"
    click.secho(f"\nPolicy {shortened(name)}: {policy['held']}{seats} seats held", bold=True)
    if policy["dryRun"]:
        click.secho("  dry run: no request really waits or is refused", fg="yellow")
    levels = policy["levels"]
    titles = ("  Level", *(it.title() for it in (*_LIMITS, *_COUNTS)), "Refused")
    title, *lines = aligned([titles, *map(_row, levels, levels.values())], "<" + ">" * 8)
    click.secho(title, bold=True)
    for line, level in zip(lines, levels.values(), strict=True):
        click.echo(line)
        for note in _notes(level):
            click.echo(f"    {printable(note)}")


def _row(name: str, level: Any) -> tuple[object, ...]:
    return (
        f"  {shortened(name)}" + " (exempt)" * level["exempt"],
        *("-" if level[it] is None else level[it] for it in _LIMITS),
        *(level[it] for it in _COUNTS),
        sum(level["refused"].values()),
    )


def refusals(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count} {reason}" for reason, count in counts.items() if count)


def _notes(level: Any) -> Iterator[str]:
    if reasons := refusals(level["refused"]):
        yield f"refused: {reasons}"
    for flow in level["flows"]:
        yield f"flow {flow['key']}: {flow['held']} held, {flow['waiting']} waiting"
