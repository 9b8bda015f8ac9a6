"""An HTTP listener that can fail as real servers do: refuse new connections, or cut all."""

import asyncio
import itertools
import socket
import ssl
from collections.abc import Awaitable, Callable

from aiohttp import web

BACKLOG = 65535  # the kernel caps it at net.core.somaxconn
MAX_HEADER_BYTES = 256 * 1024  # above any proxy's limit, so that a refusal is always the proxy's
_SWEEP_S, _MOST_SWEEPS = 0.005, 200


class Listener(web.Server):
    def __init__(self, handler: Callable[[web.BaseRequest], Awaitable[web.StreamResponse]]) -> None:
        super().__init__(
            handler,
            handler_cancellation=True,
            access_log=None,
            auto_decompress=False,
            max_line_size=MAX_HEADER_BYTES,
            max_field_size=MAX_HEADER_BYTES,
        )
        self._socket: asyncio.Server | None = None
        self._next_id = itertools.count(1)
        self._open: dict[object, tuple[int, asyncio.Transport]] = {}

    async def listen(self, host: str, port: int, tls: ssl.SSLContext | None = None) -> int:
        if self._socket is not None:
            raise RuntimeError("already listening")
        loop = asyncio.get_running_loop()
        self._socket = await loop.create_server(self, host, port, backlog=BACKLOG, ssl=tls)
        return int(self._socket.sockets[0].getsockname()[1])

    async def listen_on(self, bound: socket.socket) -> None:
        loop = asyncio.get_running_loop()
        self._socket = await loop.create_server(self, sock=bound, backlog=BACKLOG)

    async def stop_listening(self) -> None:
        server, self._socket = self._socket, None
        if server is None:
            return
        # asyncio gives an accepted socket its transport one turn of the loop later, and leaks
        # both if the server has closed in between.
        for listening in server.sockets:
            asyncio.get_running_loop().remove_reader(listening.fileno())
        await asyncio.sleep(0)
        server.close()
        await asyncio.sleep(0)  # for those to be announced

    async def abort(self) -> None:
        # Before Python 3.12 this waits for connections only if it starts before the server closes.
        closed = [asyncio.create_task(self._socket.wait_closed())] if self._socket else []
        await self.stop_listening()
        # A connection is announced only after its TLS handshake.
        for _ in range(_MOST_SWEEPS):
            for _, transport in list(self._open.values()):
                transport.abort()
            if not closed or (await asyncio.wait(closed, timeout=_SWEEP_S))[0]:
                break
        else:
            closed[0].cancel()
        await self.shutdown(timeout=1)

    def connection_id(self, request: web.BaseRequest) -> int:
        return self._open[request.protocol][0]

    def connection_made(self, handler: web.RequestHandler, transport: asyncio.Transport) -> None:
        self._open[handler] = (next(self._next_id), transport)
        super().connection_made(handler, transport)

    def connection_lost(
        self, handler: web.RequestHandler, exc: BaseException | None = None
    ) -> None:
        self._open.pop(handler, None)
        super().connection_lost(handler, exc)
