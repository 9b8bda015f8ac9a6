"""The budgets, for people."""

from collections.abc import Iterator, Sequence

import click

from fairkeel.cli.answers import Answer, expiry
from fairkeel.cli.columns import aligned
from fairkeel.model.problem import shortened

BUDGET_TITLES = ("Policy", "Limit", "Use", "Demand", "Granted")
_COUNTS = ("running", "demand", "granted")
_Row = tuple[object, ...]


def print_budgets(answer: Answer, *, with_proxies: bool) -> None:
    if not answer["budgets"]:
        click.echo("No budget is configured.")
    else:
        rows = [budget_row(name, it) for name, it in answer["budgets"].items()]
        _print(aligned([("Budget", *BUDGET_TITLES), *rows], "<<>>>>"))

    backends = list(_backend_rows(answer["backends"], with_proxies))
    consumers = [_row(it["name"], it) for it in answer["consumers"]]
    for title, claims in (("Backend", backends), ("Consumer", consumers)):
        if claims:
            headings = (title, "Uses", "Share", "Running", "Demand", "Granted")
            click.echo()
            _print(aligned([headings, *claims], "<<>>>>"))
    if answer["settings"]:
        click.echo()
        _print(settings_table(answer["settings"]))


def budget_row(name: str, budget: Answer) -> _Row:
    return (name, budget["policy"], *(_number(budget[it.lower()]) for it in BUDGET_TITLES[1:]))


def settings_table(settings: Sequence[Answer]) -> list[str]:
    rows = [
        (
            it["name"],
            _number(it["value"], unknown="-"),
            _number(it["configured"], unknown="absent"),
            expiry(it),
        )
        for it in settings
    ]
    return aligned([("Setting", "Value", "Configured", "Expires"), *rows], "<>><")


def _backend_rows(backends: Answer, with_proxies: bool) -> Iterator[_Row]:
    for name, backend in backends.items():
        yield _row(name, backend)
        for proxy, counts in backend["proxies"].items() if with_proxies else ():
            yield (f"  {shortened(proxy)}", "", "", *(counts[it] for it in _COUNTS))


def _row(name: str, claim: Answer) -> _Row:
    uses = " ".join(f"{budget}={_number(cost)}" for budget, cost in claim["uses"].items())
    return (name, uses, *(_number(claim[it]) for it in ("share", *_COUNTS)))


def _number(value: float | None, unknown: str = "?") -> str:
    return unknown if value is None else f"{value:.6f}".rstrip("0").rstrip(".")


def _print(lines: Sequence[str]) -> None:
    click.secho(lines[0], bold=True)
    click.echo("\n".join(lines[1:]))
