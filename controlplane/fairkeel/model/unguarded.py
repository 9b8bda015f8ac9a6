"""Warns of protections that a request would get round."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence, Set

from fairkeel.model.config import Route
from fairkeel.model.field import Field, format_path

_AFTER_REDIRECT = ("deny", "allow", "rateLimit", "basicAuth", "externalAuth")
_GUARDS = ("clientCertificate", *_AFTER_REDIRECT)
_NOT_LITERAL = re.compile(r"[\\.|?*+()\[{$]")

# A declared route, its field, and the hosts that it is copied to.
Aliased = tuple[Route, Field, Set[str]]


def check_redirect(item: Field, route: Route) -> None:
    if any(it.name == "redirect" for it in route.filters):
        for it in route.filters:
            if it.name in _AFTER_REDIRECT and item[it.name].is_given:
                item[it.name].warn('has no effect, as "redirect" answers first')


def check_aliases(routes: Sequence[Aliased]) -> None:
    """On an alias, a wider route takes the paths of one that does not list that alias."""
    wide: dict[tuple[str, str], list[Aliased]] = defaultdict(list)
    for route, item, aliases in routes:
        if aliases and route.backend and route.path_type != "Exact":
            wide[route.host, _stem(route)].append((route, item, aliases))
    hosts = {host for host, _ in wide}
    for route, item, aliases in routes:
        guards = [it for it in route.filters if it.name in _GUARDS]
        if not (guards and route.host in hosts):
            continue
        settled = set(aliases)
        for other, field, its_aliases in _covering(route, wide):
            lost = [it.name for it in guards if it not in other.filters]
            if lost and (bare := its_aliases - settled):
                item["aliases"].warn(
                    f"on {min(bare)}, {format_path(field.path)} can serve this path without its "
                    f"{' and '.join(lost)}; give this route the same aliases"
                )
                break
            settled |= its_aliases


def _covering(route: Route, wide: dict[tuple[str, str], list[Aliased]]) -> Iterator[Aliased]:
    """The narrowest first."""
    stem = _stem(route)
    for length in range(len(stem), -1, -1):
        yield from wide.get((route.host, stem[:length]), ())


def _stem(route: Route) -> str:
    """About what its paths start with."""
    if route.path_type == "Regex":
        return _NOT_LITERAL.split(route.path.removeprefix("(?i)").removeprefix("^"))[0]
    return route.path.removesuffix("/") + "/"
