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
from fairkeel.cli.cluster import source_flags, take_source
from fairkeel.cli.problems import print_problems
from fairkeel.cli.redis_flags import redis_flags
from fairkeel.model.address import Address
from fairkeel.runtime.failure import Failure
from fairkeel.runtime.settings import AdminSettings, ProxySettings
from fairkeel.sources.kubernetes.options import Options
from fairkeel.store.url import RedisUrl

if TYPE_CHECKING:
    from fairkeel.runtime.control import Source
    from fairkeel.runtime.signals import Signals
    from fairkeel.runtime.tasks import Job


@click.command()
@source_flags
@redis_flags(required=False)
@flags.admin_flags
@flags.proxy_flags
def run(redis: RedisUrl | None, admin: Address, token: str | None, **given: Any) -> None:
    """Run the control plane and a proxy together."""
    from fairkeel.runtime.combined import run_combined

    origin = take_source(given)
    settings = AdminSettings(address=admin, token=token), _proxy_settings(given)
    _serve_from(origin, lambda source, signals: run_combined(source, *settings, redis, signals))


@click.command()
@source_flags
@redis_flags(required=True)
@flags.admin_flags
def control(redis: RedisUrl, admin: Address, token: str | None, **given: Any) -> None:
    """Run the control plane alone."""
    from fairkeel.runtime.control import run_control

    origin, settings = take_source(given), AdminSettings(address=admin, token=token)
    _serve_from(origin, lambda source, signals: run_control(source, settings, redis, signals))


@click.command()
@redis_flags(required=True)
@flags.proxy_flags
def proxy(redis: RedisUrl, **settings: Any) -> None:
    """Run one proxy of a fleet."""
    from fairkeel.runtime.proxy import run_proxy

    serve(partial(run_proxy, _proxy_settings(settings), redis))


def _proxy_settings(given: dict[str, Any]) -> ProxySettings:
    settings = ProxySettings(**given)
    for flag, is_given in (
        ("--real-ip-header", settings.real_ip_header),
        ("--append-forwarded-for", settings.append_forwarded_for),
    ):
        if is_given and settings.proxy_protocol:
            raise click.UsageError(f"with --proxy-protocol no header is trusted; remove {flag}")
        if is_given and not settings.trusted_proxies:
            raise click.UsageError(f"{flag} needs --trusted-proxy, to say whose word is taken")
    return settings


def _serve_from(origin: Path | Options, command: "Callable[[Source, Signals], Job]") -> None:
    if isinstance(origin, Path):
        return serve(partial(command, file_source(origin)))
    from fairkeel.runtime.cluster import with_cluster

    serve(lambda signals: with_cluster(origin, lambda source: command(source, signals)))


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
