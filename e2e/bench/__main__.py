"""`python -m e2e.bench [--quick] [NAME...]`"""

import asyncio
import importlib
import pkgutil
import resource
import signal
import time
from pathlib import Path

import click

from e2e.bench import report, scenarios
from e2e.bench.lab import open_lab

ROOT = Path(__file__).parents[2]
NAMES = [module.name for module in pkgutil.iter_modules(scenarios.__path__)]


@click.command()
@click.option("--quick", is_flag=True, help="A smoke run: short, and written to build/bench/.")
@click.argument("names", nargs=-1, type=click.Choice(NAMES))
def main(quick, names):
    """Run scenarios (all, by default), and rewrite their sections of docs/benchmarks.md."""
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    page = ROOT / ("build/bench" if quick else "docs") / "benchmarks.md"
    for name in names or NAMES:
        click.echo(f"Running {name}...", err=True)
        started = time.monotonic()
        result = asyncio.run(run(name, quick))
        click.echo(report.publish(page, name, result))
        click.echo(f"{name} took {time.monotonic() - started:.0f} s", err=True)
    click.echo(f"Wrote {page}", err=True)


async def run(name, quick):
    # Unwinding stops the servers, where the default action would leave them running.
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, asyncio.current_task().cancel)
    scenario = importlib.import_module(f"{scenarios.__name__}.{name}")
    async with open_lab() as lab:
        return await scenario.run(lab, quick)


if __name__ == "__main__":
    main()
