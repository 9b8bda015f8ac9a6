"""A mapping from the names of headers to their values."""

import re
from collections.abc import Mapping

from fairkeel.model.encoding import Object
from fairkeel.model.field import Field
from fairkeel.model.filters.values import Value, parse_value
from fairkeel.model.problem import quoted

_TOKEN = re.compile(r"[A-Za-z0-9!#$%&'*+.^_`|~-]{1,256}")
OF_THE_CONNECTION = dict.fromkeys(
    (
        *("connection", "keep-alive", "proxy-connection", "te", "trailer", "upgrade"),
        *("content-length", "transfer-encoding"),
    ),
    "it belongs to one connection, or frames the body",
)


def parse_token(text: str) -> str:
    """The name of a header or a method."""
    if not _TOKEN.fullmatch(name := text.strip(" ")):
        raise ValueError(f"{quoted(text)} must be one name, of letters, digits and hyphens")
    return name


def build_header_map(field: Field, refused: Mapping[str, str]) -> Object | None:
    """`refused` says why, for names in lower case."""
    if field.choice(False) is True:
        field.error('needs a mapping such as "{X-Team: shop}", or false for none')
        return None
    headers: dict[str, Object] = {}
    for given in field.names():
        value = field[given].read(_parse_header_value, None)
        name = field.key(given).read(parse_token, None)
        if name is None or value is None:
            continue
        key = name.lower()
        if reason := OF_THE_CONNECTION.get(key) or refused.get(key):
            field[given].error(f"this header cannot be set: {reason}")
        elif key in headers:
            field[given].error("this header is given twice; letter case makes no difference")
        headers[key] = {"name": name, "value": value}
    return {"headers": [headers[key] for key in sorted(headers)]} if headers else None


def _parse_header_value(text: str) -> Value:
    """It may be a credential, so no message repeats it."""
    try:
        return parse_value(text.strip())
    except ValueError as error:
        raise ValueError(str(error).replace(quoted(text.strip()), "its value")) from None
