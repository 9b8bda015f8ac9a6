"""`fairkeel budget run`: a command as a consumer of budgets."""

import os
import sys

import click

from fairkeel.api.client import AdminClient
from fairkeel.api.consumer_client import ConsumerClient
from fairkeel.cli import flags, values
from fairkeel.cli.answers import warn
from fairkeel.cli.client_flags import ADMIN_ADDRESS
from fairkeel.model.address import Address
from fairkeel.model.problem import printable, shortened
from fairkeel.runtime.ports import DEFAULT_ADMIN


@click.command(context_settings={"allow_interspersed_args": False})
@click.argument("command", metavar="-- COMMAND [ARGUMENT]...", nargs=-1, required=True)
@click.option(
    "--uses",
    type=values.assignment("BUDGET=COST", "wan=10"),
    callback=values.each_once,
    multiple=True,
    required=True,
    help="What the command costs while it runs. Repeatable.",
)
@click.option("--name", show_default="the command's", help="Its name in `fairkeel budget list`.")
@click.option(
    "--share",
    type=values.Parsed("NUMBER", values.parse_number),
    default="1",
    show_default=True,
    help="Its relative part of a budget.",
)
@click.option(
    "--priority",
    default=0,
    show_default=True,
    help="In a budget with the priority policy, the lowest number goes first.",
)
@click.option(
    "--wait-timeout",
    type=values.duration("1s", "365d"),
    show_default="never",
    help="Give up if there is no grant after this long.",
)
@click.option(
    "--max-silence",
    type=values.duration("1s", "365d"),
    show_default="never",
    help="Stop the command if the grant cannot be renewed for this long.",
)
@click.option(
    "--kill-after",
    type=values.duration("0s", "1d"),
    default="10s",
    show_default=True,
    help="When stopping the command, the time between TERM and KILL.",
)
@flags.flag(
    "--admin",
    type=ADMIN_ADDRESS,
    multiple=True,
    default=[DEFAULT_ADMIN],
    help="The admin API to ask. Repeat it for each standby.",
)
@flags.token_flag
def run(
    command: tuple[str, ...],
    uses: dict[str, float],
    name: str | None,
    share: float,
    priority: int,
    wait_timeout: float | None,
    max_silence: float | None,
    kill_after: float,
    admin: tuple[Address, ...],
    token: str | None,
) -> None:
    """Wait for a grant, and run a command while it lasts.

    Exits with the command's code; with 123 if the grant is lost, 124 if the wait times out, and
    125 if it cannot join.
    """
    from fairkeel.runtime.granted import Granted, Patience

    name = name or shortened(os.path.basename(command[0])) or "command"
    terms = {"name": name, "uses": uses, "share": share, "priority": priority}
    consumer = ConsumerClient([AdminClient(address, token) for address in admin], terms)
    patience = Patience(wait_timeout, max_silence, kill_after)
    code, message = Granted(consumer, patience, warn).run(command)
    if message:
        click.echo(f"Error: {printable(message)}", err=True)
    sys.exit(code)
