"""The demo, from its temporary folder to the end of its traffic."""

import asyncio
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import aiohttp

from fairkeel.demo import figures, stage, view
from fairkeel.demo.echo import Echo
from fairkeel.demo.traffic import Totals, send_traffic
from fairkeel.model.address import Address
from fairkeel.runtime import probe
from fairkeel.runtime.combined import run_combined
from fairkeel.runtime.control import Source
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
    with tempfile.TemporaryDirectory(prefix="fairkeel-demo-") as folder:
        async with stage.echo_endpoints() as echoes:
            config = Path(folder, "fairkeel.yaml")
            config.write_text(stage.config_text(echoes), encoding="utf-8")
            proxy = _proxy_settings(settings, Path(folder, "state"))
            # Its own signals, so that the proxy outlasts the traffic and no request is refused.
            inner = Signals()

            async def direct() -> None:
                # SIGHUP too: a demo must not run on unseen when its terminal is closed.
                ends = signals.stop.wait(), signals.reload.wait()
                await first_of(_perform(settings, echoes, config), *ends)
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


async def _perform(settings: DemoSettings, echoes: Sequence[Echo], config: Path) -> None:
    # A stranger on these ports gets no traffic: they are checked before any other task runs.
    while not await probe.passes(settings.status, "/readyz"):
        await asyncio.sleep(0.05)
    listen, status = reachable(settings.listen[0]), reachable(settings.status)
    heading = view.introduction(listen, status, reachable(settings.admin.address), config)
    totals = Totals()
    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session:
        with view.until_nobody_reads(), view.open_view(heading) as screen:

            async def draw() -> None:
                screen.draw(figures.rows(echoes, await _fetch_status(session, status)), totals)

            async def keep_drawing() -> None:
                while True:
                    await asyncio.sleep(screen.every_s)
                    await draw()

            async with alongside(send_traffic(session, f"http://{listen}", totals), keep_drawing()):
                await _last(settings.duration_s)
                await draw()


async def _last(duration_s: float | None) -> None:
    await (asyncio.Event().wait() if duration_s is None else asyncio.sleep(duration_s))


async def _fetch_status(session: aiohttp.ClientSession, status: Address) -> dict[str, Any]:
    """Empty if the proxy does not answer, so that the endpoints' own figures are still drawn."""
    timeout = aiohttp.ClientTimeout(total=probe.TIMEOUT_S)
    try:
        async with session.get(f"http://{status}/status", timeout=timeout) as response:
            document: dict[str, Any] = await response.json()
    except (aiohttp.ClientError, TimeoutError):
        return {}
    return document
