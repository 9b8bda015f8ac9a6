"""`upstreamHost`: the Host that the backend gets."""

import re

from fairkeel.model.encoding import Object
from fairkeel.model.field import Field
from fairkeel.model.filters.context import Context
from fairkeel.model.filters.targets import read_text
from fairkeel.model.filters.values import Value, parse_value
from fairkeel.model.problem import quoted

_HOST_TEXT = re.compile(r"[A-Za-z0-9._:\[\]-]+")


def build(field: Field, context: Context) -> Object | None:
    host = read_text(field, _parse_host, "api.internal")
    return {"host": host} if host else None


def _parse_host(text: str) -> Value:
    value = parse_value(text)
    if not all(_HOST_TEXT.fullmatch(part) for part in value if isinstance(part, str)):
        raise ValueError(
            f"{quoted(text)} must be a host in ASCII and perhaps a port, with no scheme or path"
        )
    return value
