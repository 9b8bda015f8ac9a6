"""One endpoint holds more than ten thousand requests."""

import asyncio
import resource
import socket
import sys

from e2e.harness.client import Client
from e2e.harness.control import one_backend
from e2e.harness.ports import free_address
from e2e.harness.waiting import settles, until

HELD = 10_500


async def test_counts_have_no_ceiling(lab):
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    # In a process of its own, so that the two ends do not share one limit on open files.
    busy = lab.keep(Client(free_address()))
    server = lab.process([sys.executable, "-m", "fairkeel.demo.echo", "--listen", busy.address])
    await until(server.start().output)
    proxy = await lab.run(one_backend([busy], timeouts={"connect": "60s", "read": "5m"}))

    async def really_held():
        return (await busy.request("/_echo")).echo["active"]

    connections = []
    try:
        while len(connections) < HELD:
            for _ in range(500):
                connections.append(socket.create_connection(proxy.address.split(":")))
                connections[-1].sendall(b"GET /?hold=x HTTP/1.1\r\nHost: a\r\n\r\n")
            await settles(really_held, len(connections))
        assert await proxy.counts([busy]) == [HELD]

        (fresh,) = await lab.echoes("B")
        await proxy.apply(one_backend([busy, fresh]))
        await proxy.hold(10, [fresh])
        assert await proxy.counts([busy, fresh]) == [HELD, 10]
    finally:
        await asyncio.to_thread(lambda: [connection.close() for connection in connections])
    await settles(lambda: proxy.counts([busy]), [0])
