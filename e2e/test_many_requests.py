"""One endpoint holds more than ten thousand WebSockets, through a change of everything else."""

import asyncio
import resource
import socket
import sys

from e2e.harness.client import Client
from e2e.harness.control import backend, one_backend
from e2e.harness.ports import free_address
from e2e.harness.waiting import settles, until

HELD = 10_500
BATCH = 500
UPGRADE = (
    b"GET / HTTP/1.1\r\nHost: a\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n"
    b"Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n"
)


def read_until(connection, end):
    received = b""
    while end not in received:
        piece = connection.recv(4096)
        assert piece, f"closed after {received}"
        received += piece
    return received


def open_batch(address, connections):
    for _ in range(BATCH):
        connections.append(socket.create_connection(address.split(":"), timeout=60))
        connections[-1].sendall(UPGRADE)
    for connection in connections[-BATCH:]:
        assert read_until(connection, b"\r\n\r\n").startswith(b"HTTP/1.1 101 ")


def echo_on_each(connections):
    """Text frames of 8 bytes. A mask of zeros leaves them as they are."""
    for index, connection in enumerate(connections):
        connection.sendall(b"\x81\x88\0\0\0\0%08d" % index)
    for index, connection in enumerate(connections):
        read_until(connection, b"\x81\x08%08d" % index)


async def test_websockets_outlive_a_change_and_are_counted_with_no_ceiling(lab):
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    # In a process of its own, so that the two ends do not share one limit on open files.
    busy = lab.keep(Client(free_address()))
    server = lab.process([sys.executable, "-m", "fairkeel.demo.echo", "--listen", busy.address])
    await until(server.start().output)
    fresh, other = await lab.echoes("BC")
    timeouts = {"connect": "60s", "read": "5m"}
    proxy = await lab.run(one_backend([busy], timeouts=timeouts))
    workers = await proxy.worker_pids()

    async def really_held():
        return (await busy.request("/_echo")).echo["active"]

    connections = []
    try:
        while len(connections) < HELD:
            await asyncio.to_thread(open_batch, proxy.address, connections)
        assert await proxy.counts([busy]) == [await really_held()] == [HELD]

        changed = one_backend([busy, fresh], timeouts=timeouts)
        changed["backends"]["other"] = backend([other])
        changed["routes"] = [
            {"path": "/api", "backend": "api"},
            {"path": "/", "backend": "other", "responseHeaders": {"X-Changed": "yes"}},
        ]
        await proxy.apply(changed)
        reply = await proxy.request()
        assert (reply.name, reply.headers["X-Changed"]) == ("C", "yes")
        await proxy.hold(10, [fresh], path="/api")

        await asyncio.to_thread(echo_on_each, connections)
        assert await proxy.counts([busy, fresh]) == [await really_held(), 10] == [HELD, 10]
        assert await proxy.worker_pids() == workers
    finally:
        await asyncio.to_thread(lambda: [connection.close() for connection in connections])
    fresh.release()
    await settles(really_held, 0)
    await settles(lambda: proxy.counts([busy, fresh]), [0, 0])
