"""`fairkeel status`."""

import json

import click

from fairkeel.api.client import AdminClient, AdminError
from fairkeel.cli.client_flags import client_flags
from fairkeel.model.address import Address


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
