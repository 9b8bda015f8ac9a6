"""`fairkeel status`."""

import json

import click

from fairkeel.api.client import AdminError, fetch_status
from fairkeel.cli import flags
from fairkeel.cli.values import Parsed
from fairkeel.model.address import Address
from fairkeel.runtime.ports import parse_host_port, reachable


@click.command()
@flags.flag(
    "--admin",
    type=Parsed("HOST:PORT", parse_host_port),
    default=flags.DEFAULT_ADMIN,
    help="The admin API to ask.",
)
@flags.token_flag
@click.option("--json", "as_json", is_flag=True, help="Print the admin API's own answer.")
def status(admin: Address, token: str | None, as_json: bool) -> None:
    """Show what a running control plane publishes."""
    try:
        document = fetch_status(reachable(admin), token)
    except AdminError as error:
        raise click.ClickException(str(error)) from None
    if as_json:
        click.echo(json.dumps(document, indent=2))
    else:
        from fairkeel.cli.status_view import print_status

        print_status(document)
