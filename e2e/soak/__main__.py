"""`python -m e2e.soak [--quick] [--seed N]`"""

import asyncio
import contextlib
import io
import random
import shutil
import signal
import tempfile
from pathlib import Path

import click

from e2e.harness.lab import Lab
from e2e.soak.run import Goal, Soak


@click.command()
@click.option("--quick", is_flag=True, help="One lap of faults, in about a minute.")
@click.option("--seed", type=int, default=lambda: random.randrange(10**6), help="Of the faults.")
def main(quick, seed):
    """Run three proxies through seeded faults, for 10 minutes and 1,000,000 requests."""
    folder = Path(tempfile.mkdtemp(prefix="fairkeel-soak-"))
    click.echo(f"The logs are in {folder}, and stay there after a failure.")
    asyncio.run(run(Lab(folder), seed, Goal() if quick else Goal(600, 1_000_000)))
    shutil.rmtree(folder)
    click.echo("Passed")


async def run(lab, seed, goal):
    # Unwinding stops the servers, where the default action would leave them running.
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, asyncio.current_task().cancel)
    try:
        await Soak(lab, seed, goal).run()
    finally:
        # It prints the end of every log, which would bury the report.
        with contextlib.redirect_stdout(io.StringIO()):
            await lab.close()


if __name__ == "__main__":
    main()
