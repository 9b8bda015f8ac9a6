"""Builds `externalAuth`."""

import re
from hashlib import sha256

from fairkeel.model.encoding import Object, encode
from fairkeel.model.field import Field
from fairkeel.model.filters.auth_url import parse_service_url, parse_sign_in
from fairkeel.model.filters.context import Context
from fairkeel.model.filters.header_map import OF_THE_CONNECTION, build_header_map
from fairkeel.model.filters.request_headers import SET_BY_PROXY
from fairkeel.model.filters.values import parse_value
from fairkeel.model.keys import parse_header_name, parse_key
from fairkeel.model.problem import quoted
from fairkeel.model.spelling import one_of
from fairkeel.model.units import duration_between

_METHODS = ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS", "TRACE")
_VERDICTS = frozenset((*range(200, 300), 401, 403))
_FRAMING = frozenset((*OF_THE_CONNECTION, "expect", "x-fairkeel-hops"))
_FOR_THE_CALL = dict.fromkeys(_FRAMING, "the proxy decides it for every call")
# nginx remembers the client's value of these, so flow schemas would go on seeing that.
_REMEMBERED = frozenset(("host", "referer", "user-agent", "x-forwarded-for"))
_REMOTE_USER = re.compile(r"\$(?:remote_user\b|\{remote_user\})")


def build(field: Field, context: Context) -> Object | None:
    if not field.is_mapping:
        field.error("needs a url, as in {url: http://auth.internal:4180/oauth2/auth}")
        return None
    spec: Object = {
        "url": field["url"].read(parse_service_url, None),
        "method": field["method"].read(_parse_method, "GET"),
        "responseHeaders": _response_headers(field["responseHeaders"]),
        "alwaysSetCookie": field["alwaysSetCookie"].read(bool, False),
        "timeout": field["timeout"].read(duration_between("10ms", "10m"), 10.0),
    }
    spec |= build_header_map(field["requestHeaders"], _FOR_THE_CALL) or {"headers": []}
    if redirect := field["requestRedirect"].read(lambda text: parse_value(text.strip()), None):
        spec["requestRedirect"] = redirect
    parameter = field["signInParameter"].read(_parse_parameter, "rd")
    if sign_in := field["signIn"].read(lambda text: parse_sign_in(text, parameter), None):
        spec["signIn"] = sign_in
    if cache := _cache(field["cache"]):
        # Any change to the field leaves the old answers behind.
        spec["cache"] = {**cache, "id": sha256(encode(spec | cache).encode()).hexdigest()}
    return spec if field.is_sound else None


def _parse_method(text: str) -> str:
    method = text.strip().upper()
    if method not in _METHODS:
        raise ValueError(f"must be {one_of(_METHODS)}, not {quoted(text)}")
    return method


def _parse_parameter(text: str) -> str:
    return str(parse_key(f"query:{text}").name)


def _parse_name(text: str) -> str:
    if parse_header_name(text.strip()) in _FRAMING:
        raise ValueError(f"{quoted(text)} belongs to the connection, and cannot be set")
    return text.strip()


def _response_headers(field: Field) -> list[str]:
    spellings: dict[str, str] = {}
    for item in field.items():
        spelling = item.read(_parse_name, "")
        name = spelling.lower()
        if name in _REMEMBERED:
            item.error(f"{quoted(spelling)} cannot be replaced; have the service use another name")
        elif name in SET_BY_PROXY:
            item.warn(
                "only flow schemas see the service's value; the proxy sets this header itself"
            )
        spellings.setdefault(name, spelling)
    return [spellings[name] for name in sorted(spellings)]


def _cache(field: Field) -> Object | None:
    # The user's name alone would let any password through; it comes from this header.
    key = field["key"].read(
        lambda text: parse_value(_REMOTE_USER.sub("${http_authorization}", text.strip())), None
    )
    duration = field["duration"].read(duration_between("0s", "7d"), 300.0)
    statuses = {200, 202, 401}
    if field["statuses"].is_given:
        statuses = set(field["statuses"].read_set(int))
    if statuses - _VERDICTS:
        field["statuses"].warn("only 2xx, 401 and 403 are cached; any other answer is a failure")
    variables = [part for part in key or () if not isinstance(part, str)]
    if key is not None and not variables:
        field["key"].warn("has no variable to tell clients apart by, so nothing is cached")
    if not (variables and duration and statuses & _VERDICTS):
        return None
    return {"key": variables, "statuses": sorted(statuses & _VERDICTS), "duration": duration}
