"""`fairkeel check`: validates configuration files."""

import json
import sys
from dataclasses import asdict
from pathlib import Path

import click

from fairkeel.cli.problems import print_problems
from fairkeel.model.problem import printable
from fairkeel.sources.file import Loaded, load, load_stream


@click.command()
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
def check(files: tuple[str, ...], as_json: bool) -> None:
    """Validate configuration files; - is standard input.

    Exits with 1 if any file has an error. Warnings alone leave it at 0.
    """
    results = dict(_load(name) for name in dict.fromkeys(files))
    ok = all(loaded.config is not None for loaded in results.values())
    if as_json:
        reports = [_as_json(source, loaded) for source, loaded in results.items()]
        click.echo(json.dumps({"ok": ok, "files": reports}, indent=2))
    else:
        for source, loaded in results.items():
            print_problems(loaded.problems)
            if loaded.config is not None:
                click.echo(f"{printable(source)}: OK ({_summary(loaded)})")
    sys.exit(0 if ok else 1)


def _load(name: str) -> tuple[str, Loaded]:
    if name == "-":
        return "<stdin>", load_stream(sys.stdin.buffer, "<stdin>")
    return str(Path(name)), load(Path(name))


def _counts(loaded: Loaded) -> dict[str, int]:
    if (config := loaded.config) is None:
        return {}
    return {
        "routes": len(config.routes),
        "backends": len(config.backends),
        "endpoints": sum(len(backend.endpoints) for backend in config.backends.values()),
    }


def _summary(loaded: Loaded) -> str:
    counts = _counts(loaded) | ({"warnings": len(loaded.problems)} if loaded.problems else {})
    return ", ".join(
        f"{count} {noun.removesuffix('s') if count == 1 else noun}"
        for noun, count in counts.items()
    )


def _as_json(source: str, loaded: Loaded) -> dict[str, object]:
    return {
        "source": source,
        "ok": loaded.config is not None,
        **_counts(loaded),
        "problems": [asdict(problem) for problem in loaded.problems],
    }
