"""Builds the routes."""

import re
from dataclasses import replace

from fairkeel.model.config import Route
from fairkeel.model.derived import derived_routes, parse_app_root, twin_of
from fairkeel.model.field import Field, format_path
from fairkeel.model.filters.chain import build_filters
from fairkeel.model.filters.context import Context
from fairkeel.model.filters.rewrite import check_groups
from fairkeel.model.matching import parse_route_host, parse_route_path, parse_route_pattern
from fairkeel.model.problem import quoted
from fairkeel.model.unguarded import Aliased, check_aliases, check_redirect

_ESCAPE = re.compile(r"%[0-9A-Fa-f]{2}")
_PATTERN_SIGN = re.compile(r"\.[*+]|[|\\]|\][*+]|\$$")

# By host, path and type: the route, and the field that asks for it.
_Claims = dict[tuple[str, str, str], tuple[Route, Field]]


def build_routes(field: Field, defaults: Field, context: Context) -> tuple[Route, ...]:
    base = build_filters(defaults, (), context)
    declared: _Claims = {}
    for item in field.items():
        route = replace(build_route(item, defaults), filters=build_filters(item, base, context))
        redirect = item["redirect"]
        if item["backend"].is_given or not item["backend"].is_readable:
            context.backend(item["backend"])
        elif item.is_mapping and redirect.choice(False) is False and redirect.is_sound:
            context.backend(item["backend"])
            item["backend"].error("this required field is missing")
        _aliases(item), _app_root(item)  # for their errors, which come with all the others
        if not (item.is_sound and defaults["pathType"].is_sound):
            continue
        check_groups(item["rewrite"], route)
        check_redirect(item, route)
        if (first := declared.setdefault(_match(route), (route, item))[1]) is not item:
            item["path"].error(_taken(route, first))
    return tuple(sorted(route for route, _ in _with_derived(declared).values()))


def build_route(item: Field, defaults: Field) -> Route:
    path_type = item["pathType"].choice(defaults["pathType"].choice(Route.path_type))
    is_regex = path_type == "Regex"
    path = item["path"].read(parse_route_pattern if is_regex else parse_route_path, Route.path)
    if is_regex and (escape := _ESCAPE.search(path)):
        item["path"].warn(
            f'a pattern sees the decoded path; for that byte, write "\\x{escape[0][1:]}"'
        )
    if not is_regex and _PATTERN_SIGN.search(path):
        item["path"].warn('this path matches only as written; for a pattern, add "pathType: Regex"')
    elif not is_regex and path.endswith("*"):
        item["path"].warn(
            'this "*" matches only itself; a Prefix path already covers everything below it'
        )
    if path_type == "Prefix":
        path = path.removesuffix("/") or "/"
    return Route(
        host=item["host"].read(parse_route_host, Route.host),
        path=path,
        path_type=path_type,
        backend=item["backend"].read(str, ""),
    )


def _with_derived(declared: _Claims) -> _Claims:
    """Each kind gives way to those before it: declared routes, aliases, twins, and `appRoot`."""
    hosts = {host for host, _, _ in declared}
    copies: _Claims = {}
    roots: _Claims = {}
    aliased: list[Aliased] = []
    for route, item in declared.values():
        aliases = _aliases(item)
        for alias in sorted(aliases & hosts - {route.host}):
            item["aliases"].warn(f"{alias} has routes of its own, so it is no alias")
        free = sorted(aliases - hosts)
        aliased.append((route, item, aliases - hosts))
        own = derived_routes(route, aliases=free)
        for it in derived_routes(route, aliases=free, app_root=_app_root(item)):
            kind, name = (copies, "aliases") if it in own else (roots, "appRoot")
            _claim(kind, it, item[name])
        if _app_root(item) and (route.host, "/", "Exact") in declared:
            item["appRoot"].warn('it gives way to the Exact route for "/" on this host')
    check_aliases(aliased)

    hosts |= {host for host, _, _ in copies}
    twins: _Claims = {}
    for route, item in declared.values():
        if not (field := item["wwwRedirect"]).choice(False):
            continue
        if not (twin := twin_of(route.host)):
            field.warn("it does nothing, as only a host that is a plain name has a twin")
        elif twin in hosts:
            field.warn(f"it does nothing, as {twin} has routes of its own")
        else:
            _claim(twins, derived_routes(route, www_redirect=True)[0], field)
    return roots | twins | copies | declared


def _claim(claims: _Claims, route: Route, field: Field) -> None:
    """Several routes of a host may ask for the same redirect, and differ only in their HSTS."""
    other, first = claims.setdefault(_match(route), (route, field))
    if _without_hsts(other) == _without_hsts(route):
        claims[_match(route)] = min(other, route), first
    else:
        field.error(_taken(route, first))


def _without_hsts(route: Route) -> Route:
    return replace(route, filters=tuple(it for it in route.filters if it.name != "hsts"))


def _aliases(item: Field) -> frozenset[str]:
    return item["aliases"].read_set(parse_route_host)


def _app_root(item: Field) -> str | None:
    return item["appRoot"].read(parse_app_root, None)


def _match(route: Route) -> tuple[str, str, str]:
    return route.host, route.path, route.path_type


def _taken(route: Route, first: Field) -> str:
    return (
        f"{format_path(first.path)} already matches {route.path_type} "
        f"{quoted(route.path)} on {route.host or 'any host'}; keep one of them"
    )
