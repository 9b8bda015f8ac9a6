"""The flags of every client of the admin API."""

from collections.abc import Callable
from typing import Any

import click

from fairkeel.cli import flags
from fairkeel.cli.values import Parsed
from fairkeel.runtime.ports import DEFAULT_ADMIN, parse_host_port, reachable

ADMIN_ADDRESS = Parsed("HOST:PORT", lambda text: reachable(parse_host_port(text)))


def client_flags(command: Callable[..., Any]) -> Callable[..., Any]:
    admin = flags.flag(
        "--admin",
        type=ADMIN_ADDRESS,
        default=DEFAULT_ADMIN,
        help="The admin API to ask.",
    )
    as_json = click.option(
        "--json", "as_json", is_flag=True, help="Print the admin API's answers as JSON."
    )
    decorated: Callable[..., Any] = admin(flags.token_flag(as_json(command)))
    return decorated
