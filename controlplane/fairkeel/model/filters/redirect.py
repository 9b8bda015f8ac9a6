"""`redirect`: answers with a Location."""

import re

from fairkeel.model.encoding import Object
from fairkeel.model.field import Field
from fairkeel.model.filters.context import Context
from fairkeel.model.filters.targets import read_text, target_of
from fairkeel.model.filters.values import Value, escaped_for_url, parse_value
from fairkeel.model.problem import quoted

_START = re.compile(r"/|[A-Za-z][A-Za-z0-9+.-]*://")


def build(field: Field, context: Context) -> Object | None:
    to = read_text(target_of(field), _parse_location, "https://example.com$request_uri")
    if to is None:
        return None
    return {"to": to, "status": field["status"].read(int, 302), "is_path": _is_path(to[0])}


def _parse_location(text: str) -> Value:
    value = escaped_for_url(parse_value(text))
    if isinstance(value[0], str) and not _START.match(value[0]):
        raise ValueError(f'{quoted(text)} must start with "/" or with a scheme, as in "https://"')
    return value


def _is_path(first: str | Object) -> bool:
    if isinstance(first, str):
        return first.startswith("/") and not first.startswith("//")
    return first.get("var") in ("uri", "request_uri")
