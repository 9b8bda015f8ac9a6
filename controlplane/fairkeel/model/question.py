"""Describes a request as nginx would hand it to Lua. What it then gets is the proxies' to say."""

import base64
import re
from collections.abc import Iterable
from ipaddress import IPv4Address, IPv6Address, ip_address
from urllib.parse import unquote_to_bytes

from fairkeel.model.address import parse_host, split_port
from fairkeel.model.problem import quoted

_URL = re.compile(
    r"(?:(?P<scheme>[A-Za-z][\w+.-]*)://)?(?:(?P<login>[^/?#]*)@)?(?P<host>[^/?#]*)"
    r"(?P<path>[^?#]*)(?P<query>[^#]*)"
)
_SPACE_OR_CONTROL = re.compile(r"[\x00-\x20\x7f]")
_BAD_ESCAPE = re.compile(r"%(?![0-9A-Fa-f]{2})|%00")
_KEPT_NAME = re.compile(r"[A-Za-z0-9-]+")
_BASIC = re.compile(r"basic +([A-Za-z0-9+/]*)(?:=.*)?", re.IGNORECASE)
# nginx answers 400 to a second line of these.
_SINGLE = {
    "authorization",
    "content-length",
    "content-range",
    "expect",
    "host",
    "if-match",
    "if-modified-since",
    "if-none-match",
    "if-range",
    "if-unmodified-since",
    "transfer-encoding",
}


class BadRequest(ValueError):
    """No client could get this request past nginx."""

    def __init__(self, field: str, message: str) -> None:
        super().__init__(message)
        self.field = field


def describe_request(
    method: str, url: str, lines: Iterable[str], client_ip: str
) -> tuple[dict[str, object], list[str]]:
    """The question, and the names of the headers that nginx drops."""
    _require_bytes("url", url)
    parts = _URL.match(url)
    assert parts
    if (parts["scheme"] or "http").lower() not in ("http", "https"):
        raise BadRequest("url", "must start with http://, https://, a host or /")
    if not url or _SPACE_OR_CONTROL.search(url):
        raise BadRequest("url", "must not be empty, or have a space or a control character")

    headers, dropped = _headers(lines)
    if "host" in headers:
        host = _host("headers", headers["host"][0])
    else:
        headers["host"] = [_as_sent(parts["host"] or "localhost")]
        host = _host("url", headers["host"][0])
    if parts["login"]:
        headers.setdefault("authorization", [_login(parts["login"])])
    address = _address(client_ip)
    question: dict[str, object] = {
        "method": _method(method),
        "host": host,
        "target": _path(parts["path"] or "/") + parts["query"],
        "address": str(address),
        "address_hex": address.packed.hex(),
        "headers": headers,
    }
    if user := _user(headers.get("authorization", [""])[0]):
        question["user"] = user
    return question, dropped


def _require_bytes(field: str, text: str) -> None:
    try:
        text.encode(errors="surrogateescape")
    except UnicodeError:
        raise BadRequest(field, "has half of a surrogate pair") from None


def _method(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z_-]+", text):
        raise BadRequest("method", f"{quoted(text)} is not a method, like GET")
    if text.upper() in ("CONNECT", "TRACE"):
        raise BadRequest("method", f"nginx answers 405 to every {text.upper()}")
    return text.upper()


def _path(path: str) -> str:
    if _BAD_ESCAPE.search(path):
        raise BadRequest("url", 'nginx answers 400 to "%00", and to a "%" that starts no escape')
    depth = 0
    for segment in path.split("/"):
        depth += {"..": -1, ".": 0, "": 0}.get(segment, 1)
        if depth < 0:
            raise BadRequest("url", "nginx answers 400 to a path that leads above the root")
    return path


def _headers(lines: Iterable[str]) -> tuple[dict[str, list[str]], list[str]]:
    headers: dict[str, list[str]] = {}
    dropped = []
    # A line may be a secret, so no message repeats it.
    for index, line in enumerate(lines):
        field = f"headers[{index}]"
        _require_bytes(field, line)
        name, colon, value = line.partition(":")
        if not (name and colon) or _SPACE_OR_CONTROL.search(name) or re.search("[\0\r\n]", value):
            raise BadRequest(field, 'must be one line, like "X-Plan: free"')
        if not _KEPT_NAME.fullmatch(name):
            dropped.append(name)
        elif name.lower() in _SINGLE and name.lower() in headers:
            raise BadRequest(field, f"nginx answers 400 to a second {name} header")
        else:
            headers.setdefault(name.lower(), []).append(value.strip(" "))
    return headers, dropped


def _as_sent(authority: str) -> str:
    """Clients convert an international name before they send it."""
    if authority.isascii():
        return authority
    name, port = split_port(authority)
    try:
        return parse_host(name)[0] + (f":{port}" if port else "")
    except ValueError as error:
        raise BadRequest("url", str(error)) from None


def _host(field: str, text: str) -> str:
    name = "".join(text.partition("]")[:2]) if text.startswith("[") else text.partition(":")[0]
    name = name.removesuffix(".")
    if not name or ".." in text or "/" in text or _SPACE_OR_CONTROL.search(text):
        raise BadRequest(field, f"nginx answers 400 to the host {quoted(text)}")
    return re.sub("[A-Z]+", lambda letters: letters[0].lower(), name)


def _login(text: str) -> str:
    pair = (text if ":" in text else f"{text}:").encode(errors="surrogateescape")
    return "Basic " + base64.b64encode(unquote_to_bytes(pair)).decode()


def _user(authorization: str) -> str | None:
    match = _BASIC.fullmatch(authorization)
    if not match or len(match[1]) % 4 == 1:
        return None
    user, colon, _ = base64.b64decode(match[1] + "==").partition(b":")
    return user.decode(errors="surrogateescape") if colon else None


def _address(text: str) -> IPv4Address | IPv6Address:
    try:
        address = ip_address(text.removeprefix("[").removesuffix("]").partition("%")[0])
    except ValueError:
        raise BadRequest("clientIp", f"{quoted(text)} is not an IP address") from None
    return (isinstance(address, IPv6Address) and address.ipv4_mapped) or address
