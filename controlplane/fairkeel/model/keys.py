"""Names for a piece of a request, such as "header:X-User", to hash or to be fair by."""

import json
import re

from fairkeel.model.config import Key
from fairkeel.model.filters.values import parse_value
from fairkeel.model.problem import quoted
from fairkeel.model.spelling import closest, did_you_mean

_PLAIN = ("ip", "host", "path", "user")
_NAMED = ("header", "cookie", "query")

# nginx drops header names with anything else in them.
_HEADER = re.compile(r"[A-Za-z0-9-]{1,128}")
_PARAMETER = re.compile(r"[A-Za-z0-9_.~-]{1,128}")


def parse_key(text: str) -> Key:
    """For `hashBy`, which may also be text with variables. That key's name is its parts in JSON."""
    if "$" not in text:
        return parse_plain_key(text)
    parts = parse_value(text.strip())
    if all(isinstance(part, str) for part in parts):
        raise ValueError(f"{quoted(text)} has no variable, so every request would have one key")
    return Key("value", json.dumps(parts, separators=(",", ":")))


def parse_plain_key(text: str) -> Key:
    source, colon, name = (part.strip() for part in text.partition(":"))
    source = source.lower()
    if source in _PLAIN:
        if colon:
            raise ValueError(f'{quoted(text)} takes no name; write "{source}"')
        return Key(source)
    if source not in _NAMED:
        raise ValueError(
            f"{quoted(text)} is not ip, host, path, user, header:NAME, cookie:NAME or query:NAME"
            + did_you_mean(closest(source, _PLAIN + _NAMED))
        )
    if source == "header":
        return Key(source, parse_header_name(name))
    if not _PARAMETER.fullmatch(name):
        raise ValueError(
            f'{quoted(text)} needs a name of letters, digits or "_.~-", as in "{source}:user_id"'
        )
    return Key(source, name)


def parse_header_name(text: str) -> str:
    if not _HEADER.fullmatch(text):
        raise ValueError(
            f'{quoted(text)} is no header name; use letters, digits and hyphens, as in "X-User"'
        )
    return text.lower()
