"""`fairkeel budget`: shows budgets, and sets and clears their tracked limits, costs and shares."""

import click

from fairkeel.api.client import AdminClient
from fairkeel.cli.answers import DURATION, Answer, ask, warn
from fairkeel.cli.budget_run import run
from fairkeel.cli.budget_view import print_budgets, settings_table
from fairkeel.cli.client_flags import client_flags
from fairkeel.cli.values import assignment, each_once
from fairkeel.model.address import Address


@click.group(commands=[run])
def budget() -> None:
    """Show and change budgets, or run a command within one."""


@budget.command("list")
@click.option("--proxies", is_flag=True, help="Also show each proxy's part.")
@client_flags
def list_budgets(admin: Address, token: str | None, as_json: bool, proxies: bool) -> None:
    """Show each budget's limit, use, demand and grants."""
    answer = ask(AdminClient(admin, token).budgets, as_json)
    if as_json:
        return
    print_budgets(answer, with_proxies=proxies)
    if answer["budgets"] and not answer["allocating"]:
        warn("no control plane is allocating; everyone keeps the grant that they have")
    for name in answer["damaged"]:
        warn(f"the stored value of {name} is damaged and has no effect; set or clear it")
    for warning in answer["warnings"]:
        warn(warning)


@budget.command("set")
@click.argument(
    "settings",
    metavar="NAME=VALUE...",
    type=assignment("NAME=VALUE", "limit/wan=50"),
    callback=each_once,
    nargs=-1,
    required=True,
)
@click.option("--ttl", type=DURATION, help="Go back to the configured values after this long.")
@client_flags
def set_budgets(
    admin: Address, token: str | None, as_json: bool, settings: dict[str, float], ttl: str | None
) -> None:
    """Set limits, costs and shares, all in one step. Lowering one interrupts nothing.

    A NAME is limit/BUDGET, cost/BACKEND/BUDGET or share/BACKEND.
    """
    body = {"settings": settings, "ttl": ttl} if ttl else {"settings": settings}
    _show(ask(lambda: AdminClient(admin, token).set_budgets(body), as_json), as_json)


@budget.command("clear")
@click.argument("names", metavar="[NAME]...", nargs=-1)
@click.option("--all", is_flag=True, help="Clear every tracked limit, cost and share.")
@client_flags
def clear_budgets(
    admin: Address, token: str | None, as_json: bool, names: tuple[str, ...], all: bool
) -> None:
    """Go back to the configured values, all in one step."""
    if bool(names) == all:
        raise click.UsageError("name some, like limit/wan, or give --all, but not both")
    body = {"all": True} if all else {"settings": names}
    _show(ask(lambda: AdminClient(admin, token).clear_budgets(body), as_json), as_json)


def _show(answer: Answer, as_json: bool) -> None:
    if not as_json:
        lines = [*settings_table(answer["settings"]), "Stored."]
        click.echo("\n".join(lines) if answer["settings"] else "No such value was tracked.")
    for warning in answer["warnings"]:
        warn(warning)
