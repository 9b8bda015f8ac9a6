"""The admin API's routes."""

import socket
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from aiohttp import web
from aiohttp.typedefs import Handler

from fairkeel.api.guard import guard


def make_app(*, status: Callable[[], object], token: str | None) -> web.Application:
    async def get_status(_: web.Request) -> web.Response:
        return web.json_response(status())

    async def get_health(_: web.Request) -> web.Response:
        return web.Response(text="ok\n")

    app = web.Application(middlewares=[_json_errors, guard(token)])
    app.add_routes([web.get("/v1/status", get_status), web.get("/healthz", get_health)])
    return app


@asynccontextmanager
async def serving(app: web.Application, listener: socket.socket) -> AsyncIterator[None]:
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        await web.SockSite(runner, listener).start()
        yield
    finally:
        await runner.cleanup()


@web.middleware
async def _json_errors(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except web.HTTPError as error:
        headers = {k: v for k, v in error.headers.items() if k.lower() != "content-type"}
        message = (error.text or error.reason).removeprefix(f"{error.status}: ")
        return web.json_response({"error": message}, status=error.status, headers=headers)
