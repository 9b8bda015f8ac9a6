"""`cors`: answers preflights, and tells browsers which origins may read answers."""

import re
from collections.abc import Callable

from fairkeel.model.encoding import Object
from fairkeel.model.field import Field
from fairkeel.model.filters.context import Context
from fairkeel.model.filters.header_map import parse_token
from fairkeel.model.matching import parse_route_host
from fairkeel.model.problem import quoted
from fairkeel.model.units import parse_duration

_METHODS = "GET, PUT, POST, DELETE, PATCH, OPTIONS"
_HEADERS = (
    "DNT, Keep-Alive, User-Agent, X-Requested-With, If-Modified-Since, Cache-Control, "
    "Content-Type, Range, Authorization"
)
_MAX_AGE_S = parse_duration("20d")
_ORIGIN = re.compile(r"([a-z][a-z0-9+.-]*)://(\[[^/]+\]|[^/:]+)(?::([0-9]{1,5}))?/?")
_USUAL_PORTS = {"http": 80, "https": 443}


def build(field: Field, context: Context) -> Object | None:
    listed = field["allowOrigins"]
    origins = listed.read_set(_parse_origin) if listed.is_given else {"*"}
    if "*" in origins and len(origins) > 1:
        listed.warn('"*" allows every origin, so the others make no difference')
    headers = {
        "Allow-Credentials": "true" if field["allowCredentials"].choice(True) else "",
        "Allow-Methods": _joined(field["allowMethods"], _parse_method, _METHODS),
        "Allow-Headers": _joined(field["allowHeaders"], parse_token, _HEADERS),
        "Max-Age": str(int(field["maxAge"].read(parse_duration, _MAX_AGE_S))),
    }
    if exposed := _joined(field["exposeHeaders"], parse_token, ""):
        headers["Expose-Headers"] = exposed
    return {
        "origins": sorted(origins),
        "headers": [
            {"name": f"Access-Control-{name}", "value": [text] if text else []}
            for name, text in headers.items()
        ],
    }


def _joined(field: Field, parse: Callable[[str], str], default: str) -> str:
    names = dict.fromkeys(item.read(parse, "") for item in field.items())
    return ", ".join(names) if field.is_given else default


def _parse_method(text: str) -> str:
    return parse_token(text).upper()


def _parse_origin(text: str) -> str:
    """As a browser spells it."""
    origin = text.strip().lower()
    if origin in ("*", "null"):
        return origin
    match = _ORIGIN.fullmatch(origin)
    if not match or match[2] == "*":
        raise ValueError(
            f'{quoted(text)} is not an origin; write "*", or a scheme and a host with no path, '
            'such as "https://app.example.com" or "https://*.example.com:8443"'
        )
    scheme, host, port = match[1], parse_route_host(match[2]), match[3] and int(match[3])
    is_usual = port in (None, _USUAL_PORTS.get(scheme))
    return f"{scheme}://{host}" if is_usual else f"{scheme}://{host}:{port}"
