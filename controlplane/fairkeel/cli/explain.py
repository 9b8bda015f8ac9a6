"""`fairkeel explain`: what a request would get."""

import json
from collections.abc import Iterator
from typing import Any

import click

from fairkeel.api.client import AdminClient, AdminError
from fairkeel.cli.client_flags import client_flags
from fairkeel.model.address import Address
from fairkeel.model.problem import printable

_STATUSES = {400: "its path has a hidden dot segment", 404: "no route matches"}


@click.command()
@click.argument("method")
@click.argument("url")
@click.option(
    "-H", "--header", "headers", metavar="'NAME: VALUE'", multiple=True, help="Repeatable."
)
@click.option(
    "--client-ip", metavar="IP", default="127.0.0.1", show_default=True, help="Who would send it."
)
@client_flags
def explain(
    method: str,
    url: str,
    headers: tuple[str, ...],
    client_ip: str,
    admin: Address,
    token: str | None,
    as_json: bool,
) -> None:
    """Show a request's route, schema, level and flow.

    A running proxy answers, with the code that decides for real requests. Nothing is sent to a
    backend.
    """
    body = {"method": method, "url": url, "headers": headers, "clientIp": client_ip}
    try:
        answer = AdminClient(admin, token).explain(body)
    except AdminError as error:
        raise click.ClickException(str(error)) from None
    if as_json:
        click.echo(json.dumps(answer, indent=2))
        return
    for label, line in _lines(answer):
        click.secho(f"{label:<9}", bold=True, nl=False)
        click.echo(printable(line))
    for warning in answer["warnings"]:
        click.secho(f"warning: {printable(warning)}", fg="yellow", err=True)


def _lines(answer: dict[str, Any]) -> Iterator[tuple[str, str]]:
    yield "Proxy", f"{answer['proxy']} (snapshot {answer['version'] or 'none'})"
    yield "Request", answer["host"] + (answer["path"] or "")
    if route := answer["route"]:
        yield "Route", f"{route['host'] or 'any host'}, {route['pathType']} {route['path']}"
    if filters := answer.get("filters"):
        yield "Filters", ", ".join(filters) + " (not run here)"
    if answer["backend"]:
        yield "Backend", f"{answer['backend']} ({answer['algorithm']})"
    if it := answer["admission"]:
        yield "Policy", it["policy"] + " (dry run)" * it["dryRun"]
        yield "Schema", f"{it['schema']} (width {it['width']})"
        yield "Level", it["level"] + " (exempt)" * it["exempt"]
        yield "Flow", it["flow"]
    elif answer["backend"]:
        yield "Policy", "none"
    if status := answer["status"]:
        otherwise = "no endpoint is usable" if route else "the proxy has no snapshot"
        if fault := answer.get("closed"):
            otherwise = f"the route is closed ({fault})"
        yield "Answer", f"{status}, as {_STATUSES.get(status, otherwise)}"
