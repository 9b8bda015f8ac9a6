"""Puts a route's host and path into the form that nginx gives a request's."""

import re
from urllib.parse import unquote_to_bytes

from fairkeel.model.address import parse_host, split_port
from fairkeel.model.problem import quoted
from fairkeel.model.regex import parse_regex

_STRAY_PERCENT = re.compile(r"%(?![0-9A-Fa-f]{2})")
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_NO_SLASH_FIRST = re.compile(r"(?:\(\?i\))?\^?\w(?![?*{])[^|]*")


def parse_route_host(text: str) -> str:
    if text in ("", "*"):
        raise ValueError('to match any host, leave "host" out')
    if "/" in text:
        raise ValueError(f"{quoted(text)} must be only a host, with no scheme or path")
    if split_port(text)[1] is not None:
        raise ValueError(f"{quoted(text)} has a port; remove it, as a host matches on every port")

    rest = text.removeprefix("*.")
    if "*" in rest or not rest:
        raise ValueError(
            f'in {quoted(text)}, "*" may only be the whole first label, as in "*.example.com"'
        )
    host, is_name = parse_host(rest)
    host = host.removesuffix(".")
    if rest == text:
        return host
    if not is_name:
        raise ValueError(f"{quoted(text)} puts a wildcard on an IP address; it needs a name")
    return f"*.{host}"


def parse_route_path(text: str) -> str:
    if not text.startswith("/"):
        raise ValueError(f'{quoted(text)} must start with "/"')
    if "?" in text or "#" in text:
        raise ValueError(f'{quoted(text)} has a "?" or "#", but routes match on the path alone')
    if _STRAY_PERCENT.search(text):
        raise ValueError(f'{quoted(text)} has a "%" that starts no escape; write it as "%25"')
    try:
        path = unquote_to_bytes(text).decode()
    except UnicodeError:
        raise ValueError(f"{quoted(text)} does not decode to UTF-8 text") from None

    if _CONTROL.search(path):
        raise ValueError(f"{quoted(text)} has a control character")
    if "//" in path:
        raise ValueError(f"{quoted(text)} can never match, as doubled slashes are merged first")
    if {".", ".."} & set(path.split("/")):
        raise ValueError(f"{quoted(text)} can never match, as dot segments are resolved first")
    return path


def parse_route_pattern(text: str) -> str:
    if _NO_SLASH_FIRST.fullmatch(parse_regex(text)):
        raise ValueError(
            f'{quoted(text)} can never match, as it is tried at the start of the path: at its "/"'
        )
    return text
