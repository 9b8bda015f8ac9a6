"""Builds the routes."""

from dataclasses import replace

from fairkeel.model.config import Route
from fairkeel.model.field import Field, format_path
from fairkeel.model.filters.chain import build_filters
from fairkeel.model.filters.context import Context
from fairkeel.model.matching import parse_route_host, parse_route_path
from fairkeel.model.problem import quoted


def build_routes(field: Field, defaults: Field, context: Context) -> tuple[Route, ...]:
    routes, base = [], build_filters(defaults, (), context)
    claimed: dict[tuple[str, str, str], Field] = {}
    for item in field.items():
        route = replace(build_route(item, defaults), filters=build_filters(item, base, context))
        if item["backend"].is_given or not item["backend"].is_readable:
            context.backend(item["backend"])
        elif item.is_mapping and not item["redirect"].is_given and item["redirect"].is_sound:
            context.backend(item["backend"])
            item["backend"].error("this required field is missing")
        if not (item.is_sound and defaults["pathType"].is_sound):
            continue
        routes.append(route)
        first = claimed.setdefault((route.host, route.path, route.path_type), item)
        if first is not item:
            item["path"].error(
                f"{format_path(first.path)} already matches {route.path_type} "
                f"{quoted(route.path)} on {route.host or 'any host'}; keep one of them"
            )
    return tuple(sorted(routes))


def build_route(item: Field, defaults: Field) -> Route:
    path_type = item["pathType"].choice(defaults["pathType"].choice(Route.path_type))
    path = item["path"].read(parse_route_path, Route.path)
    if path.endswith("*"):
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
