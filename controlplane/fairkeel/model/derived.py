"""The routes that `aliases`, `wwwRedirect` and `appRoot` add."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from fairkeel.model.address import parse_host
from fairkeel.model.config import Filter, Route
from fairkeel.model.field import Field, Report
from fairkeel.model.filters.chain import build_filters
from fairkeel.model.filters.context import Context
from fairkeel.model.problem import quoted

_PORT = "${is_request_port}${request_port}"


def derived_routes(
    route: Route,
    *,
    aliases: Sequence[str] = (),
    www_redirect: bool = False,
    app_root: str | None = None,
    redirect_status: int = 308,
) -> list[Route]:
    """Takes what `parse_route_host` and `parse_app_root` give. The caller settles who gives way."""
    hosts = dict.fromkeys([route.host, *aliases])
    routes = [replace(route, host=host) for host in hosts if host != route.host]
    if app_root and (route.path, route.path_type) != ("/", "Exact"):
        # Browsers and preload lists look for HSTS on the front page.
        hsts = (it for it in route.filters if it.name == "hsts")
        filters = _redirect(f"$scheme://$host{_PORT}{app_root.replace('$', '$$')}", 302, hsts)
        routes += (Route(host=it, path_type="Exact", backend="", filters=filters) for it in hosts)
    if www_redirect and (twin := twin_of(route.host)) and twin not in hosts:
        # No HSTS: on a bare domain it would bind every other subdomain too.
        filters = _redirect(f"$scheme://{route.host}{_PORT}$request_uri", redirect_status, ())
        routes.append(Route(host=twin, backend="", filters=filters))
    return routes


def twin_of(host: str) -> str | None:
    """The host with or without "www.". Only a plain name has one."""
    if not host or host.startswith(("*", "[")) or not parse_host(host)[1]:
        return None
    return host.removeprefix("www.") if host.startswith("www.") else f"www.{host}"


def parse_app_root(text: str) -> str:
    path = text.strip()
    if not path.startswith("/"):
        raise ValueError(f'{quoted(text)} must be a path, which starts with "/"')
    if not path.isprintable():
        raise ValueError(f"{quoted(text)} has a line break or another control character")
    if not path.partition("?")[0].partition("#")[0].strip("/."):
        raise ValueError(f'{quoted(text)} would redirect "/" to itself')
    return path


def _redirect(to: str, status: int, base: Iterable[Filter]) -> tuple[Filter, ...]:
    field = Field({"redirect": {"to": to, "status": status}}, Report())
    filters = build_filters(field, base, Context())
    if not field.is_sound:
        raise ValueError(f"cannot redirect to {quoted(to)}")
    return filters
