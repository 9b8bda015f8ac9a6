"""A control plane and a proxy in one command."""

from contextlib import AsyncExitStack

from fairkeel.runtime.control import Source, claim_admin_port, control_plane
from fairkeel.runtime.private_redis import find_redis_server, private_redis
from fairkeel.runtime.proxy import prepare_proxy, require_ports
from fairkeel.runtime.settings import AdminSettings, ProxySettings
from fairkeel.runtime.signals import Signals
from fairkeel.store.url import RedisUrl


async def run_combined(
    source: Source,
    admin: AdminSettings,
    settings: ProxySettings,
    redis: RedisUrl | None,
    signals: Signals,
) -> None:
    """Starts Redis, the control plane and nginx in that order, and stops them in reverse."""
    async with AsyncExitStack() as stack:
        # The proxy first: of two commands left on their defaults, --listen is the clash to report.
        proxy = stack.enter_context(prepare_proxy(settings, redis))
        listener = stack.enter_context(claim_admin_port(admin))
        require_ports(settings)  # again, for a clash with --admin

        alone = redis is None
        if redis is None:
            redis = await stack.enter_async_context(private_redis(find_redis_server(), proxy.state))
        is_up = alone or await proxy.reach(redis)
        async with control_plane(
            source, redis, listener=listener, token=admin.token, alone=alone, redis_is_up=is_up
        ):
            await proxy.serve(redis, signals, also=f", admin http://{admin.address}")
