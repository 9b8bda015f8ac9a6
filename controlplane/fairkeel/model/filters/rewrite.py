"""`rewrite`: replaces the path that the backend gets."""

import re
from urllib.parse import unquote

from fairkeel.model.config import Route
from fairkeel.model.encoding import Object, without_nulls
from fairkeel.model.field import Field
from fairkeel.model.filters.context import Context
from fairkeel.model.filters.targets import read_text, target_of
from fairkeel.model.filters.values import Value, escaped_for_url, parse_value
from fairkeel.model.problem import quoted
from fairkeel.model.regex import count_groups, parse_regex

_URL = re.compile(r"(?:https?|\$scheme|\$\{scheme\})://", re.IGNORECASE)


def build(field: Field, context: Context) -> Object | None:
    pattern = field["pattern"].read(parse_regex, None)
    target = _read_target(field)
    if target is None:
        return None
    path, query, keeps_query = target
    if {"var": "is_args"} in path:
        target_of(field).warn('the query is kept anyway; here "$is_args" becomes part of the path')
    if pattern:
        _warn_of_groups_past(count_groups(pattern), field, "the pattern")
    return without_nulls(
        path=path,
        query=query or None,
        keeps_query=keeps_query,
        pattern=pattern,
        groups=_groups_in(path + query),
    )


def check_groups(field: Field, route: Route) -> None:
    """What `build` cannot check, as it does not know the route."""
    if field.choice(False) is False or field["pattern"].is_given:
        return
    if route.path_type == "Regex":
        _warn_of_groups_past(count_groups(route.path), field, "the route's path")
    else:
        _warn_of_groups_past(0, field, f"a path of type {route.path_type}")


def _warn_of_groups_past(count: int, field: Field, owner: str) -> None:
    path, query, _ = _read_target(field) or ([], [], True)
    for group in _groups_in(path + query):
        if group > count:
            target_of(field).warn(f'"${group}" is always empty, as {owner} has no such group')


def _groups_in(value: Value) -> list[int]:
    return [group for group in range(1, 10) if {"group": group} in value]


def _read_target(field: Field) -> tuple[Value, Value, bool] | None:
    return read_text(target_of(field), _parse_target, "/$1")


def _parse_target(text: str) -> tuple[Value, Value, bool]:
    """The path, the query that goes first, and whether the client's follows."""
    if _URL.match(text):
        raise ValueError(f'{quoted(text)} must be a path; to send clients there, use "redirect"')
    if "#" in text:
        raise ValueError(f'{quoted(text)} has a "#", which no request may have; write it as "%23"')
    path, _, query = text.removesuffix("?").partition("?")
    if {".", ".."} & set(unquote(path).split("/")):
        raise ValueError(f"{quoted(text)} has a dot segment; write the path that it leads to")
    return _parse_piece(path), _parse_piece(query), not text.endswith("?")


def _parse_piece(text: str) -> Value:
    return escaped_for_url(parse_value(text, has_groups=True))
