"""The commands that stay in the foreground.

Each imports its own machinery, so that `proxy` never loads the control plane.
"""

import logging
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from fairkeel.cli import flags
from fairkeel.cli.problems import print_problems
from fairkeel.model.address import Address
from fairkeel.runtime.failure import Failure
from fairkeel.runtime.settings import AdminSettings, ProxySettings
from fairkeel.store.url import RedisUrl

if TYPE_CHECKING:
    from fairkeel.runtime.control import Source
    from fairkeel.runtime.signals import Signals
    from fairkeel.runtime.tasks import Job


@click.command()
@flags.config_flag
@flags.redis_flag(required=False)
@flags.admin_flags
@flags.proxy_flags
@flags.unbuilt_flags
def run(
    config: Path, redis: RedisUrl | None, admin: Address, token: str | None, **proxy: Any
) -> None:
    """Run the control plane and a proxy together."""
    from fairkeel.runtime.combined import run_combined

    settings = AdminSettings(address=admin, token=token), ProxySettings(**proxy)
    serve(partial(run_combined, file_source(config), *settings, redis))


@click.command()
@flags.config_flag
@flags.redis_flag(required=True)
@flags.admin_flags
@flags.unbuilt_flags
def control(config: Path, redis: RedisUrl, admin: Address, token: str | None) -> None:
    """Run the control plane alone."""
    from fairkeel.runtime.control import run_control

    settings = AdminSettings(address=admin, token=token)
    serve(partial(run_control, file_source(config), settings, redis))


@click.command()
@flags.redis_flag(required=True)
@flags.proxy_flags
@flags.unbuilt_flags
def proxy(redis: RedisUrl, **settings: Any) -> None:
    """Run one proxy of a fleet."""
    from fairkeel.runtime.proxy import run_proxy

    serve(partial(run_proxy, ProxySettings(**settings), redis))


def file_source(path: Path) -> "Source":
    """Prints the file's problems, and exits if there is no configuration to start from."""
    from fairkeel.reconcile.desired import Desired
    from fairkeel.runtime.control import Source
    from fairkeel.sources.file import load
    from fairkeel.sources.watch import watch

    loaded = load(path)
    print_problems(loaded.problems)
    if loaded.config is None:
        raise click.exceptions.Exit(1)
    return Source(Desired(str(path), loaded.config, loaded.problems), watch(path, since=loaded))


def serve(command: "Callable[[Signals], Job]") -> None:
    from fairkeel.runtime.signals import run_in_foreground

    logging.basicConfig(format="fairkeel: %(message)s")
    logging.getLogger("fairkeel").setLevel(logging.INFO)
    try:
        run_in_foreground(command)
    except Failure as failure:
        raise click.ClickException(str(failure)) from None
