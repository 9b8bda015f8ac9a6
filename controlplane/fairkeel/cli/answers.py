"""How the commands that change tracked values show the admin API's answers."""

import json
from collections.abc import Callable
from typing import Any

import click

from fairkeel.api.client import AdminError
from fairkeel.cli.columns import time_left
from fairkeel.cli.values import Parsed
from fairkeel.model.problem import printable
from fairkeel.model.units import parse_duration

Answer = dict[str, Any]


class _StillPending(click.ClickException):
    """The change is stored, but the wait for it failed."""

    exit_code = 3


def _check_duration(text: str) -> str:
    parse_duration(text)
    return text


DURATION = Parsed("DURATION", _check_duration)


def ask(call: Callable[[], Answer], as_json: bool) -> Answer:
    try:
        answer = call()
    except AdminError as error:
        if as_json and error.answer:
            click.echo(json.dumps(error.answer, indent=2))
        is_stored = error.answer is not None and "state" in error.answer
        raise (_StillPending if is_stored else click.ClickException)(str(error)) from None
    if as_json:
        click.echo(json.dumps(answer, indent=2))
    return answer


def expiry(tracked: Answer) -> str:
    return "never" if tracked["expiresIn"] is None else f"in {time_left(tracked['expiresIn'])}"


def warn(message: str) -> None:
    click.secho(f"warning: {printable(message)}", fg="yellow", err=True)
