"""Pieces of configuration that several scenarios use."""

from e2e.harness.admission import one_level
from e2e.harness.control import backend

STREAMED = {"buffering": {"request": False}}
ONE_SEAT = one_level(queueLengthLimit=1) | {"seats": 1}
STATUSES = [401, 403, 408, 413, 429, 502, 503, 504]
USER = "X-Auth-Request-User"


def routes(**fields):
    return [{"path": f"/{name}", "backend": "api"} | it for name, it in fields.items()]


def routed(backends, **fields):
    """Each route is under its name, and goes to "api" unless it says otherwise."""
    return {"version": 1, "routes": routes(**fields), "backends": backends}


def site(backends, **fields):
    """As `routed`, but each route goes to the backend of its name."""
    return routed(backends, **{name: {"backend": name} | it for name, it in fields.items()})


def by_name(**backends):
    return site(backends, **{name: {} for name in backends})


def https(*endpoints, **settings):
    return backend(endpoints, protocol="https", **settings)


def pages(name="pages", **fields):
    return {"errorPages": {"statuses": STATUSES, "backend": name} | fields}


def told(reply):
    """The status that the backend with the pages was told, if it answered."""
    return reply.name == "P" and int(reply.echo["headers"]["x-code"])


def guarded(echo, auth, **fields):
    """A route for each of `fields`, under that name."""
    usual = {"url": auth.url, "responseHeaders": [USER]}
    guards = {name: {"externalAuth": usual | field} for name, field in fields.items()}
    return routed({"api": backend([echo])}, **guards)
