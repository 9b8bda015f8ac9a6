"""One proxy: nginx, from the checks before its start to the end of its drain."""

import asyncio
import logging
import os
import signal
import subprocess
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

from fairkeel.runtime import nginx_conf, ports, probe
from fairkeel.runtime.child import Child, spawn
from fairkeel.runtime.failure import Failure
from fairkeel.runtime.nginx_build import find_nginx
from fairkeel.runtime.placeholder import make_placeholder
from fairkeel.runtime.settings import AccessLog, ProxySettings
from fairkeel.runtime.shared_redis import (
    ANNOUNCE_NAMES,
    copy_authorities,
    require_name,
    require_redis,
)
from fairkeel.runtime.signals import Signals
from fairkeel.runtime.state import (
    ACCESS_LOG,
    BACKEND_CA,
    PLACEHOLDER,
    STOPPING,
    StateFolder,
    default_state_dir,
    link,
    open_state,
    write_private,
    writing_to,
)
from fairkeel.runtime.tasks import alongside, first_of
from fairkeel.store.url import RedisUrl

START_PATIENCE_S = 30.0
READY_PATIENCE_S = 5.0
# How long after --drain-timeout nginx may take to close what is left and exit.
EXIT_PATIENCE_S = 5.0

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Proxy:
    """A proxy that has passed its checks and holds its state folder."""

    settings: ProxySettings
    state: StateFolder
    program: str

    async def reach(self, redis: RedisUrl) -> bool:
        """Whether Redis answers. If not, only a saved snapshot makes a start worth while."""
        try:
            place = await require_redis(redis)
            require_name(redis, place, ANNOUNCE_NAMES)
        except Failure as failure:
            if not self.state.has_saved_snapshot():
                raise
            log.warning("%s; serving the saved snapshot meanwhile", failure)
            return False
        return True

    async def serve(self, redis: RedisUrl, signals: Signals, *, also: str = "") -> None:
        """Runs nginx until told to stop, then drains it. `also` ends the ready line."""
        if signals.stop.is_set():
            return
        with writing_to(self.state):
            options = nginx_conf.render_options(self.settings, redis)
            write_private(self.state.proxy / "options.json", options)
        async with self._nginx() as nginx:
            await self._wait_until_up(nginx)
            async with alongside(self._reload(nginx, redis, signals), self._announce(also)):
                await first_of(nginx.wait(), self._wait_for_stop(signals))
            if not nginx.running:
                raise Failure(f"nginx {await nginx.wait()}; its own messages, if any, are above")
            await self._drain(nginx)

    @asynccontextmanager
    async def _nginx(self) -> AsyncIterator[Child]:
        conf = self.state.proxy / "nginx.conf"
        argv = [self.program, "-p", "./", "-c", str(conf), "-e", "stderr"]
        async with (
            _standard_output(self.settings.access_log) as stdout,
            # Not SIGKILL: only a living master ends its workers.
            spawn(argv, cwd=self.state.work, stdout=stdout, if_orphaned=signal.SIGTERM) as nginx,
        ):
            yield nginx

    async def _wait_until_up(self, nginx: Child) -> None:
        """Until a worker answers, the master may not be ready for signals."""
        deadline = time.monotonic() + START_PATIENCE_S
        while not await probe.passes(self.settings.status, "/healthz"):
            if not nginx.running or time.monotonic() > deadline:
                raise Failure("nginx did not start; its own messages, if any, are above")
            await asyncio.sleep(0.02)

    async def _announce(self, also: str) -> None:
        status = self.settings.status
        impatient_at = time.monotonic() + READY_PATIENCE_S
        pause_s = 0.02
        while not await probe.passes(status, "/readyz"):
            if pause_s < 0.5 and time.monotonic() > impatient_at:
                log.warning("not ready yet: see http://%s/readyz and /status", status)
                pause_s = 0.5
            await asyncio.sleep(pause_s)
        urls = [f"http://{address}" for address in self.settings.listen]
        urls += [f"https://{address}" for address in self.settings.listen_tls]
        log.info("ready: proxy %s, status http://%s/status%s", " ".join(urls), status, also)

    async def _reload(self, nginx: Child, redis: RedisUrl, signals: Signals) -> None:
        while await signals.reload.wait():
            signals.reload.clear()
            log.info("reloading nginx")
            try:
                if redis.ca:
                    copy_authorities(redis.ca, self.state)
            except Failure as failure:
                log.warning("%s; keeping the last", failure)
            nginx.send(signal.SIGHUP)

    async def _wait_for_stop(self, signals: Signals) -> None:
        await signals.stop.wait()
        log.info("stopping once open requests end; a second signal stops at once")
        try:
            (self.state.work / STOPPING).touch()
        except OSError as error:  # A full disk is no reason to cut requests short.
            log.warning("cannot make /readyz fail: %s", error)
        await asyncio.sleep(self.settings.shutdown_delay_s)

    async def _drain(self, nginx: Child) -> None:
        nginx.send(signal.SIGQUIT)
        await nginx.wait_for(self.settings.drain_timeout_s + EXIT_PATIENCE_S)


@contextmanager
def prepare_proxy(settings: ProxySettings, redis: RedisUrl | None) -> Iterator[Proxy]:
    """Finds out all that could stop nginx from starting, while it can be said in one line."""
    build = find_nginx(settings.nginx)
    user = nginx_conf.worker_user()
    require_ports(settings)
    ca = redis.ca if redis else None
    if redis:
        for place in redis.places:
            require_name(redis, place, "write a host name in --redis")
    conf = nginx_conf.render_conf(settings, build, user, redis_tls=bool(ca))
    root = settings.state_dir or default_state_dir(str(settings.listen[0]))
    with open_state(root, worker_uid=user.uid) as state:
        with writing_to(state):
            write_private(state.proxy / "nginx.conf", conf)
            link(state.proxy / "lua", Path(str(files("fairkeel") / "lua")))
            if settings.listen_tls:
                write_private(state.proxy / PLACEHOLDER, make_placeholder())
            if ca:
                copy_authorities(ca, state)
            if settings.backend_ca:
                link(state.proxy / BACKEND_CA, settings.backend_ca.absolute())
            if isinstance(settings.access_log, Path):
                _require_writable(settings.access_log)
                link(state.work / ACCESS_LOG, settings.access_log.absolute())
        yield Proxy(settings, state, build.program)


def require_ports(settings: ProxySettings) -> None:
    listen = [(address, "--listen") for address in settings.listen]
    listen += [(address, "--listen-tls") for address in settings.listen_tls]
    ports.require_free([*listen, (settings.status, "--status")])


async def run_proxy(settings: ProxySettings, redis: RedisUrl, signals: Signals) -> None:
    with prepare_proxy(settings, redis) as proxy:
        await proxy.reach(redis)
        await proxy.serve(redis, signals)


def _require_writable(access_log: Path) -> None:
    try:
        # Opening a FIFO that has no reader would block.
        flags = os.O_WRONLY | os.O_APPEND | os.O_CREAT | os.O_NONBLOCK
        os.close(os.open(access_log, flags, 0o644))
    except OSError as error:
        raise Failure(
            f"cannot write the access log {access_log} ({error.strerror}); "
            "choose another path with --access-log, or turn it off"
        ) from None


@asynccontextmanager
async def _standard_output(access_log: AccessLog) -> AsyncIterator[int]:
    """A pipe to our standard output. nginx opens logs by name, which fails on systemd's socket."""
    if access_log != "stdout":
        yield subprocess.DEVNULL
        return
    async with AsyncExitStack() as stack:
        reader, writer = os.pipe()
        try:
            # With the read end closed here, nginx gets errors if cat dies, and never blocks.
            with open(reader, "rb"):
                cat = await stack.enter_async_context(spawn(["cat"], stdin=reader, stdout=None))
            stack.push_async_callback(cat.wait_for, 1.0)  # for the last lines
            yield writer
        finally:
            os.close(writer)
