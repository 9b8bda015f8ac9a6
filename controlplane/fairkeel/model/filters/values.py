"""Text with nginx's variables in it, cut into parts so that proxies only ever join them."""

import re
from urllib.parse import quote

from fairkeel.model.encoding import Object
from fairkeel.model.problem import quoted
from fairkeel.model.spelling import closest, did_you_mean

Value = list[str | Object]

VARIABLES = (
    *("host", "best_http_host", "scheme", "server_port", "request_method", "request_id"),
    *("request_uri", "escaped_request_uri", "uri", "args", "is_args"),
    *("remote_addr", "request_port", "is_request_port"),
)
_OTHER_NAMES = {
    "query_string": "args",
    "req_id": "request_id",
    "pass_access_scheme": "scheme",
    "binary_remote_addr": "remote_addr",
    "document_uri": "uri",
}
_MOST_PARTS = 64
_TOKEN = re.compile(r"\$(?:(\$)|([0-9])|\{(\w+)\}|(\w+)|)|([^$]+)", re.ASCII)
_CONTROL = re.compile(r"[\x00-\x1f\x7f\ud800-\udfff]")  # a proxy cannot decode a surrogate
_NOT_IN_URL = re.compile(r'[^!-~]|["<>\\^`{|}]|%(?![0-9A-Fa-f]{2})')


def parse_value(text: str, *, has_groups: bool = False) -> Value:
    if _CONTROL.search(text):
        raise ValueError(f"{quoted(text)} has a line break or another control character")
    parts: Value = []
    for match in _TOKEN.finditer(text):
        literal, name = match[1] or match[5], match[2] or match[3] or match[4]
        if literal and parts and isinstance(parts[-1], str):
            parts[-1] += literal
        elif literal:
            parts.append(literal)
        elif name:
            parts.append(_variable(name, has_groups))
        else:
            raise ValueError(f'{quoted(text)} has a "$" that starts no variable; write it as "$$"')
    if len(parts) > _MOST_PARTS:
        raise ValueError(f"has more than {_MOST_PARTS // 2} variables")
    return parts


def escaped_for_url(value: Value) -> Value:
    """Escapes what its literal text cannot have in a URL, and keeps the escapes that are there."""
    return [
        _NOT_IN_URL.sub(lambda match: quote(match[0]), part) if isinstance(part, str) else part
        for part in value
    ]


def _variable(name: str, has_groups: bool) -> Object:
    if len(name) == 1 and name in "123456789":
        if not has_groups:
            raise ValueError(f'"${name}" is a pattern\'s group, and there is none here')
        return {"group": int(name)}
    kind, _, rest = name.partition("_")
    if rest and kind.lower() in ("arg", "cookie"):
        return {kind.lower(): rest}
    name = _OTHER_NAMES.get(name.lower(), name.lower())
    if name in VARIABLES or (rest and kind.lower() == "http"):
        return {"var": name}
    meant = closest(name, VARIABLES)
    advice = did_you_mean(meant and f"${meant}") or '; for a "$", write "$$"'
    raise ValueError(f"{quoted('$' + name)} is not a supported variable{advice}")
