"""Once the traffic has ended, nothing may still be counted."""

import contextlib

from e2e.harness.budgets import budgets_of
from e2e.harness.waiting import settles
from e2e.soak.connection import UPGRADE
from e2e.soak.site import CONNECTIONS, COSTS


async def comes_to_rest(site):
    """Returns how many figures are at 0."""
    await site.list_every_endpoint()

    async def left():
        return {name: value for name, value in (await _figures(site)).items() if value != 0}

    await settles(left, {})
    for door in site.doors:
        await settles(lambda door=door: _free_connections(door), CONNECTIONS)
    await settles(left, {})
    return len(await _figures(site))


async def _figures(site):
    """One that is missing is None."""
    figures = {f"{name} at the endpoints": meter.use for name, meter in site.meters.items()}

    def read(name, document, path, *fields):
        for key in path:
            document = document.get(key, {})
        figures.update({f"{name} {' '.join(path)} {it}": document.get(it) for it in fields})

    read("control plane", await budgets_of(site.control), ["budgets", "wan"], "use", "demand")
    for number, proxy in enumerate(site.proxies, 1):
        name, status = f"proxy {number}", await proxy.status()
        for it in site.members("everyone"):
            read(name, status, ["backends", "everyone", "endpoints", it.address], "active", "fleet")
        for policy in ("shop", "roomy"):
            read(name, status, ["policies", policy, "levels", "catch-all"], "held", "waiting")
        for backend in COSTS:
            read(name, status, ["policies", "roomy", "backends", backend], "running", "waiting")
    return figures


async def _free_connections(door):
    """No page shows what a rate limit has counted, so this opens sockets until it refuses."""
    async with contextlib.AsyncExitStack() as stack:
        for opened in range(CONNECTIONS + 1):
            connection = await stack.enter_async_context(door.connect())
            head, _ = await connection.get(b"/filtered", UPGRADE)
            if not head.startswith(b"HTTP/1.1 101 "):
                return opened
    return None
