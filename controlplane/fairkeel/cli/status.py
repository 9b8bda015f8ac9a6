"""`fairkeel status`, and the flags of every client of the admin API."""

import json
from collections.abc import Callable
from typing import Any

import click

from fairkeel.api.client import AdminClient, AdminError
from fairkeel.cli import flags
from fairkeel.cli.values import Parsed
from fairkeel.model.address import Address
from fairkeel.runtime.ports import parse_host_port, reachable

ADMIN_ADDRESS = Parsed("HOST:PORT", lambda text: reachable(parse_host_port(text)))


def client_flags(command: Callable[..., Any]) -> Callable[..., Any]:
    admin = flags.flag(
        "--admin",
        type=ADMIN_ADDRESS,
        default=flags.DEFAULT_ADMIN,
        help="The admin API to ask.",
    )
    as_json = click.option(
        "--json", "as_json", is_flag=True, help="Print the admin API's own answer."
    )
    decorated: Callable[..., Any] = admin(flags.token_flag(as_json(command)))
    return decorated


@click.command()
@client_flags
def status(admin: Address, token: str | None, as_json: bool) -> None:
    """Show the proxies, endpoints and flow policies."""
    try:
        document = AdminClient(admin, token).status()
    except AdminError as error:
        raise click.ClickException(str(error)) from None
    if as_json:
        click.echo(json.dumps(document, indent=2))
    else:
        from fairkeel.cli.status_view import print_status

        print_status(document)
