"""Endpoints that cost little, and measure what they hold of a limit."""

import asyncio

from e2e.harness.ports import free_port

_UPGRADED = b"HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\nConnection: upgrade\r\n\r\n"


class Meter:
    """What the requests open at some endpoints cost together."""

    def __init__(self, limit):
        self.limit = limit
        self.use = self.peak = 0
        self.visits = set()

    def enter(self, visit, cost):
        self.visits.add(visit)
        self.use += cost
        self.peak = max(self.peak, self.use)

    def leave(self, visit, cost):
        self.visits.remove(visit)
        self.use -= cost

    def take_peak(self):
        peak, self.peak = self.peak, self.use
        return peak


class Endpoint:
    """Answers its backend's name and the path. With a meter, `/NAME/40` takes 40 ms."""

    def __init__(self, name, meter=None, cost=1):
        self.name, self.meter, self.cost = name.encode(), meter, cost
        self.port = free_port()
        self.address = f"127.0.0.1:{self.port}"
        self.connections = set()
        self._server = None

    async def start(self):
        loop = asyncio.get_running_loop()
        self._server = await loop.create_server(lambda: _Serving(self), "127.0.0.1", self.port)

    async def close(self):
        """As a crash would."""
        if self._server:
            self._server.close()
            self._server = None
        for connection in list(self.connections):
            connection.end_visit()
            connection.transport.abort()


class _Serving(asyncio.Protocol):
    def __init__(self, endpoint):
        self.endpoint = endpoint
        self.transport = self.visit = self.timer = None
        self.received = b""
        self.is_websocket = False

    def connection_made(self, transport):
        self.transport = transport
        self.endpoint.connections.add(self)

    def data_received(self, data):
        if self.is_websocket:
            # nginx does not read frames, so any bytes will do for messages.
            self.transport.write(data)
            return
        self.received += data
        if not self.received.endswith(b"\r\n\r\n"):
            return
        head, self.received = self.received, b""
        path = head.split(b" ", 2)[1]
        if b"Upgrade: websocket" in head:
            self.is_websocket = True
            self.transport.write(_UPGRADED)
        elif meter := self.endpoint.meter:
            seconds = int(path.rpartition(b"/")[2]) / 1000
            self.timer = asyncio.get_running_loop().call_later(seconds, self.answer, path)
            self.visit = object()
            meter.enter(self.visit, self.endpoint.cost)
        else:
            self.answer(path)

    def answer(self, path):
        self.end_visit()
        body = b"%s %s" % (self.endpoint.name, path)
        self.transport.write(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body))

    def end_visit(self):
        if self.visit:
            self.endpoint.meter.leave(self.visit, self.endpoint.cost)
            self.timer.cancel()
            self.visit = None

    def connection_lost(self, error):
        self.end_visit()
        self.endpoint.connections.discard(self)
