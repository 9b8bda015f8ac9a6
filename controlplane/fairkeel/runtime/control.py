"""One control plane: a source, the publisher, the granter and the admin API, wired together."""

import logging
import socket
from collections.abc import AsyncIterator, Callable
from contextlib import aclosing, asynccontextmanager
from dataclasses import dataclass

from fairkeel.api.server import make_app, serving
from fairkeel.reconcile.desired import Desired
from fairkeel.reconcile.plane import Plane
from fairkeel.reconcile.publisher import Publisher
from fairkeel.runtime import ports
from fairkeel.runtime.failure import Failure
from fairkeel.runtime.settings import AdminSettings
from fairkeel.runtime.shared_redis import CHECK_LOGIN, require_redis
from fairkeel.runtime.signals import Signals
from fairkeel.runtime.tasks import Job, alongside
from fairkeel.sources.file import Loaded
from fairkeel.store.connection import Connection
from fairkeel.store.errors import AccessDenied, NewerFormat, StoreError
from fairkeel.store.url import RedisUrl

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Source:
    """A first good configuration, if there is one yet, and the later attempts at one."""

    desired: Desired
    updates: AsyncIterator[Loaded]
    # Its own work, which may ask whether this control plane is the publisher.
    run: Callable[[Callable[[], bool]], Job] | None = None


def claim_admin_port(admin: AdminSettings) -> socket.socket:
    if admin.token is None and not ports.is_loopback(admin.address):
        raise Failure(
            f"--admin {admin.address} can be reached from other hosts; "
            "add --admin-token-file, or listen on 127.0.0.1"
        )
    return ports.listen_on(admin.address, "--admin")


@asynccontextmanager
async def control_plane(
    source: Source,
    redis: RedisUrl,
    *,
    listener: socket.socket,
    token: str | None,
    alone: bool = False,
    redis_is_up: bool = True,
) -> AsyncIterator[None]:
    """If Redis is up, yields once the configuration is published or the lease is found taken."""
    async with aclosing(Plane(source.desired, Connection(redis), alone=alone)) as plane:
        publisher = plane.publisher
        if redis_is_up:
            await _start(publisher, redis)
        app = make_app(plane, token=token)
        jobs: list[Job] = [publisher.run(), plane.granter.run(), _follow(source, publisher)]
        if source.run:
            jobs.append(source.run(lambda: publisher.role == "publisher" and not publisher.error))
        if not alone:
            jobs.append(plane.peers.run(_name(listener)))
        async with alongside(*jobs), serving(app, listener):
            yield


async def run_control(
    source: Source, admin: AdminSettings, redis: RedisUrl, signals: Signals
) -> None:
    with claim_admin_port(admin) as listener:
        await require_redis(redis)
        async with control_plane(source, redis, listener=listener, token=admin.token):
            log.info("ready: admin http://%s", admin.address)
            await signals.stop.wait()


def _name(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"{socket.gethostname()}/{f'[{host}]' if ':' in host else host}:{port}"


async def _start(publisher: Publisher, redis: RedisUrl) -> None:
    try:
        await publisher.start()
    except NewerFormat as error:
        raise Failure(str(error)) from None
    except AccessDenied as error:
        raise Failure(f"cannot publish to Redis at {redis} ({error}); {CHECK_LOGIN}") from None
    except StoreError as error:
        raise Failure(
            f"cannot publish to Redis at {redis} ({error}); "
            "it must be a writable primary that allows scripts"
        ) from None


async def _follow(source: Source, publisher: Publisher) -> None:
    desired = source.desired
    async for loaded in source.updates:
        if desired.update(loaded.config, loaded.problems):
            publisher.wake()
