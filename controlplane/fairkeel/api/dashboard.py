"""Serves the dashboard's files, from `assets/`. They hold no data: the page asks the API."""

from functools import cache
from importlib.resources import files
from pathlib import PurePath

from aiohttp import web

PAGE, ASSETS = "/", "/assets/{name}"

_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
_POLICY = (
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "img-src 'self'",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    # With these two, the browser lets no script turn a string into markup.
    "require-trusted-types-for 'script'",
    "trusted-types 'none'",
)
_HEADERS = {
    "Content-Security-Policy": "; ".join(_POLICY),
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    "Cache-Control": "no-cache",  # so that an upgrade never mixes old modules with new
}


async def get_file(request: web.Request) -> web.Response:
    name = request.match_info.get("name", "index.html")
    if name not in _files():
        raise web.HTTPNotFound
    kind = _TYPES[PurePath(name).suffix]
    return web.Response(body=_files()[name], content_type=kind, charset="utf-8", headers=_HEADERS)


@cache
def _files() -> dict[str, bytes]:
    found = (files("fairkeel.api") / "assets").iterdir()
    return {it.name: it.read_bytes() for it in found if PurePath(it.name).suffix in _TYPES}
