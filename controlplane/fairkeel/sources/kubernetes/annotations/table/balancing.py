"""The rows for picking an endpoint, for affinity and for canaries."""

import re
from collections.abc import Callable
from typing import Any

from fairkeel.model.address import parse_host
from fairkeel.model.filters.cookies import parse_cookie_name
from fairkeel.model.problem import quoted
from fairkeel.sources.kubernetes.annotations.reading import OURS
from fairkeel.sources.kubernetes.annotations.row import Caveat, Row, ignored
from fairkeel.sources.kubernetes.annotations.values import (
    FALSE,
    boolean,
    choice,
    header_name,
    lifetime,
    line,
    pattern,
    whole,
    with_variables,
)

_ALGORITHMS = {
    "round_robin": "round_robin",
    "ewma": "ewma",
    "least_connections": "least_connections",
    "least_conn": "least_connections",
}
_IMPLIED = {
    "chash": "upstream-hash-by",
    "chashsubset": "upstream-hash-by",
    "sticky_balanced": "affinity",
    "sticky_persistent": "affinity",
}


def _algorithm(text: str) -> object:
    if cause := _IMPLIED.get(text.lower()):
        return Caveat(None, f"{quoted(text)} has no effect of its own", f"{cause} is enough")
    return choice(_ALGORITHMS)(text)


def _hash_key(text: str) -> str:
    if "$" not in text:
        raise ValueError(f'{quoted(text)} has no variable, such as "$request_uri"')
    return with_variables(text)


def _path(text: str) -> str:
    if not re.fullmatch(r"/[!-:<-~]{0,1023}", text):
        raise ValueError(f'{quoted(text)} must start with "/", and have no space or ";"')
    return text


def _domain(text: str) -> str:
    return parse_host(line(text).strip("."))[0]


def _cookie(name: str, field: str, parse: Callable[[str], object], **more: Any) -> Row:
    return Row(name, f"route.affinity.{field}", parse, needs=("affinity",), **more)


def _canary(name: str, field: str, parse: Callable[[str], object], needs: str = "canary") -> Row:
    return Row(f"canary-{name}", f"canary.{field}", parse, needs=(needs,), on_canary=True)


ROWS = (
    Row("load-balance", "backend.algorithm", _algorithm, key="load-balance", on_canary=True),
    Row(
        "upstream-hash-by",
        "backend.hashBy",
        _hash_key,
        on_canary=True,
        support="differs",
        how="the hash is another, so keys move once, at the switch",
    ),
    *ignored(
        "upstream-hash-by-subset upstream-hash-by-subset-size",
        "unsupported",
        "a key goes to one endpoint, not to a group",
        f"to let a busy key spill over, use {OURS}load-bound",
        idle=FALSE,
    ),
    Row(
        "affinity",
        "route.affinity",
        choice({"cookie": {}}),
        support="differs",
        how="the cookie's value is another, so sessions move once, at the switch",
    ),
    _cookie(
        "affinity-mode",
        "mode",
        choice({it: it for it in ("balanced", "persistent")}),
        default="balanced",
    ),
    _cookie("session-cookie-name", "cookie", parse_cookie_name),
    _cookie("session-cookie-path", "path", _path),
    _cookie("session-cookie-domain", "domain", _domain),
    _cookie("session-cookie-max-age", "maxAge", lifetime),
    _cookie("session-cookie-expires", "expires", lifetime),
    _cookie("session-cookie-secure", "secure", lambda text: boolean(text) or None),
    _cookie(
        "session-cookie-samesite", "sameSite", choice({it: it for it in ("None", "Lax", "Strict")})
    ),
    _cookie("session-cookie-change-on-failure", "changeOnFailure", boolean),
    *ignored(
        "session-cookie-conditional-samesite-none",
        "differs",
        "SameSite=None is sent to every browser, also those from before 2020",
        idle=FALSE,
    ),
    Row("canary", "canary", lambda text: {} if boolean(text) else None, on_canary=True),
    _canary("by-header", "header", header_name),
    _canary("by-header-value", "headerValue", line, "canary-by-header"),
    _canary("by-header-pattern", "headerPattern", pattern, "canary-by-header"),
    _canary("by-cookie", "cookie", parse_cookie_name),
    _canary("weight", "weight", whole()),
    _canary("weight-total", "weightTotal", lambda text: max(100, whole()(text))),
    Row(
        "affinity-canary-behavior",
        "route.affinity.followCanary",
        choice({"sticky": None, "legacy": False}),
        needs=("affinity", "canary"),
        on_canary=True,
    ),
)
