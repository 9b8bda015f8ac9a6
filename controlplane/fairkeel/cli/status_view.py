"""The status document, for people."""

from typing import Any

from rich.console import Console
from rich.table import Table
from rich.text import Text

from fairkeel.model.problem import Problem, printable

_COLOURS = {"error": "red", "warning": "yellow"}


def print_status(status: dict[str, Any]) -> None:
    console = Console(highlight=False)
    for label, line, style in _summary(status):
        console.print(Text.assemble((f"{label:<10}", "bold"), _text(line, style)), soft_wrap=True)
    for it in status["config"]["problems"]:
        problem = Problem(it["severity"], it["source"], it["line"], it["field"], it["message"])
        console.print(_text(str(problem), _COLOURS[problem.severity]), soft_wrap=True)
    if status["backends"]:
        console.print()
        console.print(_backends(status["backends"]))


def _summary(status: dict[str, Any]) -> list[tuple[str, str, str]]:
    snapshot, config, redis = status["snapshot"], status["config"], status["redis"]
    version = f"version {snapshot['version']} ({snapshot['digest'][:12]})" if snapshot else "none"
    verdict = "valid" if config["ok"] else "has errors; the last good configuration is kept"
    if not config["published"]:
        verdict += "; differs from the published snapshot"
    link = "connected" if redis["connected"] else "not connected"
    if "error" in redis:
        link += f": {redis['error']}"
    return [
        ("Role", status["role"], ""),
        ("Snapshot", version, ""),
        ("Redis", link, "red" if "error" in redis else ""),
        ("Routes", str(status["routes"]), ""),
        ("Config", f"{config['source']}: {verdict}", "" if config["ok"] else "red"),
    ]


def _backends(backends: dict[str, Any]) -> Table:
    table = Table(box=None, pad_edge=False)
    for title in ("Backend", "Algorithm", "Endpoint"):
        table.add_column(title, overflow="fold")
    table.add_column("Weight", justify="right")
    for name, backend in backends.items():
        rows = [(address, str(it["weight"])) for address, it in backend["endpoints"].items()]
        for row in rows or [("(none)", "")]:
            table.add_row(*map(_text, (name, backend["algorithm"], *row)))
    return table


def _text(line: str, style: str = "") -> Text:
    # A Text is never read as markup, so "[::1]" and users' names print as they are.
    return Text(printable(line), style=style)
