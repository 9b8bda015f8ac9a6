"""The demo, from its temporary folder to the end of its traffic."""

import asyncio
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import aiohttp
from rich.console import Console

from fairkeel.api.client import AdminClient, AdminError
from fairkeel.demo import stage, view
from fairkeel.demo.scenes import Reading, all_scenes
from fairkeel.demo.traffic import Client
from fairkeel.model.address import Address
from fairkeel.runtime import probe
from fairkeel.runtime.combined import run_combined
from fairkeel.runtime.control import Source
from fairkeel.runtime.pipes import until_nobody_reads
from fairkeel.runtime.ports import reachable
from fairkeel.runtime.settings import AdminSettings, ProxySettings
from fairkeel.runtime.signals import Signals
from fairkeel.runtime.tasks import alongside, first_of


@dataclass(frozen=True, kw_only=True)
class DemoSettings:
    listen: tuple[Address, ...]
    status: Address
    admin: AdminSettings
    workers: int | None
    nginx: str | None
    duration_s: float | None


async def run_demo(
    settings: DemoSettings, open_source: Callable[[Path], Source], signals: Signals
) -> None:
    with (
        tempfile.TemporaryDirectory(prefix="fairkeel-demo-") as folder,
        view.open_console() as console,
    ):
        async with stage.echo_endpoints() as pools:
            config = Path(folder, "fairkeel.yaml")
            config.write_text(stage.config_text(pools), encoding="utf-8")
            proxy = _proxy_settings(settings, Path(folder, "state"))
            # Its own signals, so that the proxy outlasts the traffic and no request is refused.
            inner = Signals()

            async def direct() -> None:
                # SIGHUP too: a demo must not run on unseen when its terminal is closed.
                ends = signals.stop.wait(), signals.reload.wait()
                await first_of(_perform(settings, pools, config, console), *ends)
                inner.request_stop()

            async with alongside(direct()):
                await run_combined(open_source(config), settings.admin, proxy, None, inner)


def _proxy_settings(settings: DemoSettings, state_dir: Path) -> ProxySettings:
    return ProxySettings(
        listen=settings.listen,
        status=settings.status,
        workers=settings.workers,
        nginx=settings.nginx,
        state_dir=state_dir,
        access_log="off",
        shutdown_delay_s=0,
        drain_timeout_s=2,
        count_ttl_s=3600,
        dict_bytes=8 << 20,
        header_buffer_bytes=32 << 10,
        max_body_bytes=100 << 20,
        resolvers=(),
    )


async def _perform(
    settings: DemoSettings, pools: stage.Pools, config: Path, console: Console | None
) -> None:
    # A stranger on these ports gets no traffic: they are checked before any other task runs.
    while not await probe.passes(settings.status, "/readyz"):
        await asyncio.sleep(0.05)
    listen = reachable(settings.listen[0])
    admin = AdminClient(reachable(settings.admin.address), settings.admin.token, probe.TIMEOUT_S)
    heading, scenes = view.introduction(listen, admin.address, config), all_scenes(pools)
    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session:
        client = Client(session, f"http://{listen}")
        with until_nobody_reads(), view.open_view(console, heading) as screen:

            async def draw() -> None:
                reading = Reading(await _ask(admin.status), await _ask(admin.budgets))
                screen.draw(view.story(scenes, reading))

            async def keep_drawing() -> None:
                while True:
                    await asyncio.sleep(screen.every_s)
                    await draw()

            traffic = [job for scene in scenes for job in scene.jobs(client)]
            async with alongside(*traffic, keep_drawing()):
                await _last(settings.duration_s)
                await draw()


async def _last(duration_s: float | None) -> None:
    await (asyncio.Event().wait() if duration_s is None else asyncio.sleep(duration_s))


async def _ask(call: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    """Empty if there is no answer, so that the clients' own figures are still drawn."""
    try:
        return await asyncio.to_thread(call)
    except AdminError:
        return {}
