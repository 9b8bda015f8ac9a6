"""`fairkeel demo`."""

from functools import partial
from typing import Any

import click

from fairkeel.cli import flags, values
from fairkeel.cli.serve import file_source, serve
from fairkeel.model.address import Address
from fairkeel.runtime.settings import AdminSettings


@click.command()
@flags.listen_flag
@flags.status_flag
@flags.admin_flags
@flags.workers_flag
@flags.nginx_flag
@flags.flag(
    "--duration",
    "duration_s",
    type=values.duration("1ms", "365d"),
    show_default="until Ctrl-C",
    help="How long to send traffic.",
)
def demo(admin: Address, token: str | None, **settings: Any) -> None:
    """Show balancing, ejection, fairness and a budget at work."""
    from fairkeel.demo.show import DemoSettings, run_demo

    admin_settings = AdminSettings(address=admin, token=token)
    serve(partial(run_demo, DemoSettings(admin=admin_settings, **settings), file_source))
