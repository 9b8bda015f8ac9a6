"""`fairkeel weight`: sets, lists and clears tracked weights."""

import re
from collections.abc import Callable
from typing import Any

import click

from fairkeel.api.client import DEFAULT_WAIT, AdminClient
from fairkeel.cli.answers import DURATION, Answer, ask, expiry, warn
from fairkeel.cli.client_flags import client_flags
from fairkeel.cli.columns import aligned
from fairkeel.cli.values import Parsed
from fairkeel.model.address import Address
from fairkeel.model.problem import quoted
from fairkeel.model.units import parse_duration

_OUTCOMES = {
    "stored": "Stored.",
    "applied": "Applied on every proxy (snapshot {version}).",
    "drained": "Applied on every proxy (snapshot {version}), and drained.",
}


def _parse_assignment(text: str) -> dict[str, object]:
    match = re.fullmatch(r"([^/]+)/(.+)=([0-9]{1,18})", text)
    if not match:
        raise ValueError(
            f"{quoted(text)} is not BACKEND/ENDPOINT=WEIGHT with a whole number, "
            "like api/127.0.0.1:9001=0"
        )
    return {"backend": match[1], "endpoint": match[2], "weight": int(match[3])}


def _parse_target(text: str) -> dict[str, str]:
    backend, slash, endpoint = text.partition("/")
    return {"backend": backend, "endpoint": endpoint} if slash else {"backend": backend}


_timeout_flag = click.option(
    "--timeout", type=DURATION, show_default=DEFAULT_WAIT, help="How long --wait may take."
)


@click.group()
def weight() -> None:
    """Steer traffic with weights that override the configured ones."""


@weight.command("set")
@click.argument(
    "weights",
    metavar="BACKEND/ENDPOINT=WEIGHT...",
    type=Parsed("WEIGHT", _parse_assignment),
    nargs=-1,
    required=True,
)
@click.option("--ttl", type=DURATION, help="Go back to the configured weights after this long.")
@click.option(
    "--wait",
    type=click.Choice(["applied", "drained"]),
    help="Until every proxy has the change; or, also, until those set to 0 hold no request.",
)
@_timeout_flag
@client_flags
def set_weights(admin: Address, token: str | None, as_json: bool, **fields: Any) -> None:
    """Set weights, all in one step. 0 drains an endpoint.

    Exits with 3 if the change is stored but the wait fails.
    """
    _change(AdminClient(admin, token).set_weights, fields, as_json)


@weight.command("list")
@client_flags
def list_weights(admin: Address, token: str | None, as_json: bool) -> None:
    """Show the tracked weights."""
    answer = ask(AdminClient(admin, token).weights, as_json)
    if not as_json:
        click.echo(_table(answer["weights"]) or "No weight is tracked.")
        for name in answer["damaged"]:
            warn(f"the stored weight of {name} is damaged and has no effect; set or clear it")


@weight.command("clear")
@click.argument(
    "weights", metavar="[BACKEND[/ENDPOINT]]...", type=Parsed("NAME", _parse_target), nargs=-1
)
@click.option("--all", is_flag=True, help="Clear every tracked weight.")
@click.option("--wait", type=click.Choice(["applied"]), help="Until every proxy has the change.")
@_timeout_flag
@client_flags
def clear_weights(admin: Address, token: str | None, as_json: bool, **fields: Any) -> None:
    """Go back to the configured weights, all in one step.

    Exits with 3 if the change is stored but the wait fails.
    """
    if bool(fields["weights"]) == fields["all"]:
        raise click.UsageError("name backends or endpoints, or give --all, but not both")
    _change(AdminClient(admin, token).clear_weights, fields, as_json)


def _change(send: Callable[[object, float], Answer], fields: Answer, as_json: bool) -> None:
    if fields["wait"]:
        fields["timeout"] = fields["timeout"] or DEFAULT_WAIT
    elif fields["timeout"]:
        raise click.UsageError("--timeout has no effect without --wait")
    body = {name: value for name, value in fields.items() if value}
    # The API refuses a longer wait, which a socket's timeout might not hold.
    wait_s = min(parse_duration(fields["timeout"] or "0s"), parse_duration("1d"))
    answer = ask(lambda: send(body, wait_s), as_json)
    if not as_json:
        click.echo(_table(answer["weights"]) or "No such weight was tracked.")
        if answer["weights"] or fields["wait"]:
            click.echo(_OUTCOMES[answer["state"]].format_map(answer))
    for warning in answer["warnings"]:
        warn(warning)


def _table(weights: list[Answer]) -> str:
    rows = [
        (
            f"{it['backend']}/{it['endpoint']}",
            "-" if it["weight"] is None else it["weight"],
            "absent" if it["configured"] is None else it["configured"],
            expiry(it),
        )
        for it in weights
    ]
    titles = ("Endpoint", "Weight", "Configured", "Expires")
    return "\n".join(aligned([titles, *rows], "<>><")) if rows else ""
