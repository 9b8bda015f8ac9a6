"""Who may use the admin API."""

import hmac
from ipaddress import ip_address

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

from fairkeel.api import dashboard
from fairkeel.model.address import split_port

# Probes carry no token and name the pod's address. The answer reveals nothing.
_OPEN_PATHS = {"/healthz", "/readyz"}


def guard(token: str | None) -> Middleware:
    @web.middleware
    async def check(request: web.Request, handler: Handler) -> web.StreamResponse:
        if request.path not in _OPEN_PATHS:
            if token is None:
                _require_local(request)
            # A browser must load the dashboard before it can ask for the token.
            elif request.match_info.handler is not dashboard.get_file:
                _require_token(request, token)
        return await handler(request)

    return check


def _require_token(request: web.Request, token: str) -> None:
    scheme, _, given = request.headers.get("Authorization", "").partition(" ")
    matches = hmac.compare_digest(given.strip().encode(errors="surrogateescape"), token.encode())
    if scheme.lower() != "bearer" or not matches:
        raise web.HTTPUnauthorized(
            text="a valid bearer token is required", headers={"WWW-Authenticate": "Bearer"}
        )


def _require_local(request: web.Request) -> None:
    """Any web page can make a browser call loopback, also under a name that the page controls."""
    host = request.headers.get("Host", "localhost")
    if not _is_loopback(split_port(host)[0]):
        raise web.HTTPForbidden(
            text="without a token, Host must be localhost or a loopback address"
        )
    if request.headers.get("Origin", f"http://{host}") != f"http://{host}":
        raise web.HTTPForbidden(text="without a token, requests from other origins are refused")


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host.removeprefix("[").removesuffix("]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"
