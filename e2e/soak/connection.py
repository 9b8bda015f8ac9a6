"""A client's keep-alive connection, which knows enough to say why it was lost."""

import asyncio
import contextlib
import re
import socket

_LENGTH = re.compile(rb"\r\nContent-Length: (\d+)")
UPGRADE = (
    b"Connection: upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\n"
    b"Sec-WebSocket-Key: c29hayBzb2FrIHNvYWsgIQ==\r\n"
)


class Door:
    """One proxy, as its clients and a load balancer before it see it."""

    def __init__(self, address):
        self.port = int(address.rpartition(":")[2])
        self.is_open = True
        self.connections = {}  # by the client's port
        self.reloads_begun = self.reloads_ended = 0

    @contextlib.asynccontextmanager
    async def connect(self):
        connection = Connection(self)
        loop, client = asyncio.get_running_loop(), socket.socket()
        client.setblocking(False)
        # It has its port before a worker can accept it, and so before that worker can be killed.
        client.bind(("127.0.0.1", 0))
        port = client.getsockname()[1]
        self.connections[port] = connection
        try:
            await loop.sock_connect(client, ("127.0.0.1", self.port))
            await loop.create_connection(lambda: connection, sock=client)
            yield connection
        finally:
            if self.connections.get(port) is connection:
                del self.connections[port]
            if connection.transport:
                connection.transport.close()
            else:
                client.close()


class Lost(Exception):
    def __init__(self, connection):
        super().__init__(f"the connection was lost after {connection.received[:200]!r}")
        self.connection = connection


class Connection(asyncio.Protocol):
    def __init__(self, door):
        self.door = door
        self.transport = None
        self.received = b""
        self.answers = 0
        self.is_over = False  # either side has said that no request may follow
        self.was_in_killed_worker = False
        self._was_reset = False
        self._generation = door.reloads_ended
        self._news = asyncio.Event()

    @property
    def was_closed_idle_by_a_reload(self):
        """A reload closes idle connections, and HTTP has clients repeat what crossed the close.

        The kernel resets a connection only for bytes that nginx did not read. So a request that
        nginx took and then dropped does not pass for one of these.
        """
        was_reloaded = self.door.reloads_begun > self._generation
        return was_reloaded and self.answers > 0 and self._was_reset and not self.received

    async def get(self, path, headers=b""):
        """The answer's head and body. One without a length, such as 101, ends with its head."""
        self.transport.write(b"GET %s HTTP/1.1\r\nHost: soak.test\r\n%s\r\n" % (path, headers))
        while (end := self.received.find(b"\r\n\r\n")) < 0:
            await self._more()
        length = _LENGTH.search(self.received, 0, end)
        whole = await self._take(end + 4 + (int(length[1]) if length else 0))
        head = whole[: end + 2]
        self.answers += 1
        self.is_over = self.is_over or b"\r\nConnection: close\r\n" in head
        return head, whole[end + 4 :]

    async def echo(self, message):
        if not self.transport.is_closing():
            self.transport.write(message)
        return await self._take(len(message))

    async def _take(self, size):
        while len(self.received) < size:
            await self._more()
        taken, self.received = self.received[:size], self.received[size:]
        return taken

    async def _more(self):
        if self.is_over:
            raise Lost(self)
        self._news.clear()
        await self._news.wait()

    def connection_made(self, transport):
        self.transport = transport

    def data_received(self, data):
        self.received += data
        self._news.set()

    def connection_lost(self, error):
        # A reset that follows an orderly close is not reported by a read.
        client = self.transport.get_extra_info("socket")
        self._was_reset = bool(error or client.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR))
        self.is_over = True
        self._news.set()
