"""Services that an echo cannot stand for. They listen on this machine's end of the pods' link."""

import asyncio
import socket
import ssl

from aiohttp import web

from e2e.harness.manifests import endpoint_slice, service
from e2e.harness.tls import AUTHORITY
from fairkeel.demo.listener import Listener

# More than the sockets' buffers hold.
LARGE = 64 << 20


class Oddities:
    """ "odd" answers at length, "secure" in TLS, "deaf" never reads, and "full" never connects."""

    async def start(self, host):
        self.host, self.has_sent_all = host, asyncio.Event()
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        AUTHORITY.issue_cert("inner.test").configure_cert(context)
        context.sni_callback = lambda connection, name, _: setattr(connection, "sni", name)
        self._listeners = [Listener(self._odd), Listener(self._secure)]
        deaf, full = (socket.create_server((host, 0), backlog=it) for it in (8, 0))
        self._sockets = [deaf, full, socket.create_connection(full.getsockname())]
        self._ports = {
            "odd": await self._listeners[0].listen(host, 0),
            "secure": await self._listeners[1].listen(host, 0, context),
            "deaf": deaf.getsockname()[1],
            "full": full.getsockname()[1],
        }
        return self

    def manifests(self):
        for name, port in self._ports.items():
            yield service(name)
            yield endpoint_slice(name, [self.host], ports={"http": port})

    async def _odd(self, request):
        if request.path != "/large":
            return web.Response(headers={"X-Long": "x" * 6000, "X-Longer": "x" * 7000})
        response = web.StreamResponse(headers={"Content-Length": str(LARGE)})
        await response.prepare(request)
        for _ in range(LARGE >> 20):
            await response.write(bytes(1 << 20))
        self.has_sent_all.set()
        return response

    async def _secure(self, request):
        return web.json_response({"sni": request.get_extra_info("ssl_object").sni})

    async def close(self):
        for listener in self._listeners:
            await listener.abort()
        for each in self._sockets:
            each.close()
