"""`requestHeaders`: sets or removes headers on the way to the backend."""

from fairkeel.model.encoding import Object
from fairkeel.model.field import Field
from fairkeel.model.filters.context import Context
from fairkeel.model.filters.header_map import build_header_map

# nginx.conf has a line for each, which would win.
SET_BY_PROXY = (
    *("x-forwarded-for", "x-forwarded-host", "x-forwarded-port", "x-forwarded-proto"),
    *("x-forwarded-scheme", "x-scheme", "x-original-forwarded-for", "x-original-forwarded-host"),
    *("x-real-ip", "x-request-id", "x-fairkeel-hops", "forwarded", "proxy"),
)
_REFUSED = dict.fromkeys(SET_BY_PROXY, "the proxy decides it for every request") | {
    "host": 'use "upstreamHost"',
    "expect": "the proxy answers it itself",
}


def build(field: Field, context: Context) -> Object | None:
    return build_header_map(field, _REFUSED)
