"""The admin API's routes."""

import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

from aiohttp import web
from aiohttp.typedefs import Handler

from fairkeel.api import budgets, consumers, dashboard, openapi, weights
from fairkeel.api.bodies import MAX_BODY_BYTES, BadField
from fairkeel.api.explain import explain
from fairkeel.api.guard import guard
from fairkeel.api.metrics import get_metrics
from fairkeel.api.status import get_status
from fairkeel.reconcile.plane import Plane
from fairkeel.store.errors import NewerFormat, StoreError
from fairkeel.store.questions import Questions


def make_app(plane: Plane, *, token: str | None) -> web.Application:
    app = web.Application(middlewares=[_json_errors, guard(token)], client_max_size=MAX_BODY_BYTES)
    app.add_routes(
        [
            web.get(dashboard.PAGE, dashboard.get_file),
            web.get(dashboard.ASSETS, dashboard.get_file),
            web.get("/healthz", _get_health),
            web.get("/readyz", partial(_get_readiness, plane)),
            web.get("/openapi.json", _get_openapi),
            web.get("/metrics", partial(get_metrics, plane)),
            web.get("/v1/status", partial(get_status, plane)),
            web.post("/v1/explain", partial(explain, Questions(plane.connection))),
            web.get("/v1/weights", partial(weights.list_weights, plane)),
            web.post("/v1/weights", partial(weights.set_weights, plane)),
            web.post("/v1/weights/clear", partial(weights.clear_weights, plane)),
            web.get("/v1/budgets", partial(budgets.list_budgets, plane)),
            web.post("/v1/budgets", partial(budgets.set_settings, plane)),
            web.post("/v1/budgets/clear", partial(budgets.clear_settings, plane)),
            web.post("/v1/consumers", partial(consumers.renew_consumer, plane)),
            web.post("/v1/consumers/release", partial(consumers.release_consumer, plane)),
        ]
    )
    return app


@asynccontextmanager
async def serving(app: web.Application, listener: socket.socket) -> AsyncIterator[None]:
    # Cancellation ends the wait of a client that has hung up.
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1, handler_cancellation=True)
    await runner.setup()
    try:
        await web.SockSite(runner, listener).start()
        yield
    finally:
        await runner.cleanup()


async def _get_readiness(plane: Plane, _: web.Request) -> web.Response:
    if not plane.desired.is_known:
        return web.Response(status=503, text="the configuration has not been read yet\n")
    return web.Response(text="ready\n")


async def _get_health(_: web.Request) -> web.Response:
    return web.Response(text="ok\n")


async def _get_openapi(_: web.Request) -> web.Response:
    return web.json_response(openapi.document())


@web.middleware
async def _json_errors(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except web.HTTPError as error:
        headers = {k: v for k, v in error.headers.items() if k.lower() != "content-type"}
        message = (error.text or error.reason).removeprefix(f"{error.status}: ")
        return web.json_response({"error": message}, status=error.status, headers=headers)
    except BadField as error:
        return web.json_response({"error": str(error), "field": error.field}, status=400)
    except NewerFormat as error:
        return web.json_response({"error": str(error)}, status=503)
    except StoreError as error:
        # A write whose answer was lost may have happened.
        doubt = "; the change may not be stored, so send it again" * (request.method == "POST")
        return web.json_response({"error": f"cannot use Redis ({error}){doubt}"}, status=503)
