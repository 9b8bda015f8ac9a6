"""`python -m fairkeel.demo.echo`: many echo endpoints in one process."""

import asyncio
import resource
import signal
from typing import Any

import click

from fairkeel.demo.echo import Echo


@click.command()
@click.option("--listen", multiple=True, required=True, metavar="HOST:PORT", help="Repeatable.")
@click.option("--delay", type=click.FloatRange(0), default=0.0, help="Service time in seconds.")
@click.option("--slots", type=click.IntRange(0), default=0, help="Requests served at once; 0: all.")
@click.option("--fail-rate", type=click.FloatRange(0, 1), default=0.0)
@click.option("--fail-status", type=click.IntRange(200, 599), default=500)
def main(listen: tuple[str, ...], **settings: Any) -> None:
    """Serve slow echo endpoints, and print each one's address once it listens."""
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    asyncio.run(_serve([_split(address) for address in listen], settings))


def _split(address: str) -> tuple[str, int]:
    host, _, port = address.rpartition(":")
    if not host or not port.isdecimal() or int(port) > 65535:
        raise click.BadParameter(f"{address!r} is not HOST:PORT", param_hint="--listen")
    return host.strip("[]"), int(port)


async def _serve(addresses: list[tuple[str, int]], settings: dict[str, Any]) -> None:
    stop = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    echoes = [Echo(f"echo-{index}", **settings) for index in range(len(addresses))]
    try:
        for echo, (host, port) in zip(echoes, addresses, strict=True):
            try:
                await echo.start(host, port)
            except OSError as error:
                raise click.ClickException(f"cannot listen on {host}:{port}: {error}") from None
            click.echo(echo.address)
        await stop.wait()
    finally:
        await asyncio.gather(*(echo.close() for echo in echoes))
