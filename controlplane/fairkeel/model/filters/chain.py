"""Builds the filters of a route, or of `defaults`."""

from collections.abc import Callable, Iterable

from fairkeel.model.config import Filter
from fairkeel.model.encoding import Object, encode
from fairkeel.model.field import Field
from fairkeel.model.filters import (
    affinity,
    allow,
    basic_auth,
    buffering,
    canary,
    client_certificate,
    cors,
    deny,
    error_pages,
    external_auth,
    fallback,
    hsts,
    https_redirect,
    max_body_size,
    rate_limit,
    redirect,
    request_headers,
    response_headers,
    rewrite,
    upstream_host,
)
from fairkeel.model.filters.context import Context

# In the order in which they run. A builder gives None for a field that asks for nothing.
BUILDERS: dict[str, Callable[[Field, Context], Object | None]] = {
    "hsts": hsts.build,
    "httpsRedirect": https_redirect.build,
    "clientCertificate": client_certificate.build,
    "redirect": redirect.build,
    "deny": deny.build,
    "allow": allow.build,
    "cors": cors.build,
    "rateLimit": rate_limit.build,
    "maxBodySize": max_body_size.build,
    "basicAuth": basic_auth.build,
    "externalAuth": external_auth.build,
    "affinity": affinity.build,
    "canary": canary.build,
    "fallback": fallback.build,
    "rewrite": rewrite.build,
    "upstreamHost": upstream_host.build,
    "requestHeaders": request_headers.build,
    "buffering": buffering.build,
    "responseHeaders": response_headers.build,
    "errorPages": error_pages.build,
}
_PLACES = {name: place for place, name in enumerate(BUILDERS)}


def build_filters(item: Field, base: Iterable[Filter], context: Context) -> tuple[Filter, ...]:
    """A field replaces the whole of its namesake in `base`, and `false` removes that."""
    filters = {it.name: it for it in base}
    for name in item.names() if item.is_mapping else ():
        if name not in BUILDERS:
            continue
        filters.pop(name, None)
        field, known = item[name], len(context.references)
        if field.choice(False) is not False and (spec := BUILDERS[name](field, context)):
            backends = sorted({it.read(str, "") for it in context.references[known:]})
            filters[name] = _filter(name, spec, backends)
    return tuple(sorted(filters.values(), key=lambda it: _PLACES[it.name]))


def closed(reason: str) -> tuple[Filter, ...]:
    """For a route that answers 503. The reason goes to operators, not to clients."""
    return (_filter("closed", {"reason": reason}, []),)


def _filter(name: str, spec: Object, backends: list[str]) -> Filter:
    return Filter(name, encode({"backends": backends, "spec": spec}))
