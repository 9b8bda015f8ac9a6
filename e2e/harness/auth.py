"""Authentication services: one that behaves as oauth2-proxy does, and one that breaks HTTP."""

import asyncio
import ssl
from types import SimpleNamespace

import trustme
from aiohttp import web

from e2e.harness.ports import free_port
from fairkeel.demo.listener import Listener
from fairkeel.demo.waiting import Holds

SESSION = "_oauth2_proxy"
# An Expires holds a comma, so these cannot be joined.
REFRESHED = [f"{SESSION}_{part}=new; Expires=Fri, 01 Jan 2100 00:00:00 GMT" for part in (0, 1)]


def session(user, **headers):
    return {"Cookie": f"{SESSION}={user}"} | headers


class AuthService:
    """A session cookie holds its user's name. A request's X-Mock-* headers steer the answer."""

    def __init__(self):
        self.calls = []
        self._holds = Holds()

    async def start(self, *, tls=False):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        trustme.CA().issue_cert("stranger.test").configure_cert(context)
        context.sni_callback = lambda connection, name, _: setattr(connection, "sni", name)
        self._listener = Listener(self._handle)
        self.port = await self._listener.listen("127.0.0.1", free_port(), context if tls else None)
        self.address = f"127.0.0.1:{self.port}"
        self.url = f"http://{self.address}/oauth2/auth"
        return self

    def held(self):
        return sum(self._holds.counts().values())

    def release(self):
        self._holds.release(None, None)

    async def _handle(self, request):
        if request.path == "/oauth2/start":
            answer = web.Response(status=302, headers={"Location": request.query["rd"]})
            answer.set_cookie(SESSION, "ann")
            return answer
        self.calls.append(
            SimpleNamespace(
                method=request.method,
                target=request.raw_path,
                headers=request.headers,
                body=await request.read(),
                connection=self._listener.connection_id(request),
                sni=getattr(request.get_extra_info("ssl_object"), "sni", None),
            )
        )
        if "X-Mock-Hold" in request.headers:
            await self._holds.wait("held")
        user = request.cookies.get(SESSION)
        headers = [("X-Auth-Request-User", user)] if user else [("WWW-Authenticate", "Bearer")]
        if "X-Mock-Refresh" in request.headers:
            headers += [("Set-Cookie", line) for line in REFRESHED]
        headers += [line.split(": ") for line in request.headers.getall("X-Mock-Header", ())]
        status = int(request.headers.get("X-Mock-Status", 202 if user else 401))
        return web.Response(status=status, headers=headers, text="" if user else "Unauthorized\n")

    async def close(self):
        await self._listener.abort()


class ScriptedService:
    """Answers with the bytes in `answers`, by the call's path. None hangs up."""

    def __init__(self, answers):
        self.answers = answers
        self.connections = []
        self.calls = 0
        self._stale = 0

    async def start(self):
        self.address = f"127.0.0.1:{free_port()}"
        self._server = await asyncio.start_server(self._serve, *self.address.split(":"))
        return self

    def go_stale(self):
        """Each connection that is open now is cut at its next call."""
        self._stale = len(self.connections)

    async def _serve(self, reader, writer):
        self.connections.append((writer, asyncio.current_task()))
        number = len(self.connections)
        try:
            while True:
                head = await reader.readuntil(b"\r\n\r\n")
                self.calls += 1
                answer = self.answers[head.split()[1].decode()]
                if answer is None or number <= self._stale:
                    break
                writer.write(answer)
        except (asyncio.IncompleteReadError, ConnectionError):
            pass
        writer.transport.abort()

    async def close(self):
        self._server.close()
        for writer, task in self.connections:
            writer.transport.abort()
            await task
