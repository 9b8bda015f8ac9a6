"""The Redis URLs that both the control plane and the Lua workers understand."""

import ipaddress
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

DEFAULT_PORT = 6379
SENTINEL_PORT = 26379

_FORMS = (
    "write redis://[[USER]:PASSWORD@]HOST[:PORT][/DB], "
    "redis+sentinel://[[USER]:PASSWORD@]HOST[:PORT][,...]/MASTER[/DB], "
    "either with rediss for TLS, or unix:///PATH[?db=N]"
)
_MALFORMED = f"{_FORMS}, with the password percent-escaped"
_TCP = re.compile(
    r"redis(?P<tls>s)?(?P<sentinel>\+sentinel)?://(?:(?P<login>[^/?]*)@)?(?P<places>[^/?@]+)"
    r"(?(sentinel)/(?P<master>[^/?@]+))(?:/(?P<db>[0-9]{1,9})?)?(?:\?(?P<query>.*))?",
    re.ASCII | re.IGNORECASE,
)
_PLACE = re.compile(
    r"(?:\[([0-9a-fA-F:.]+)\]|((?:[\w-]{1,63}\.)*[\w-]{1,63}\.?))(?::([0-9]{1,5}))?", re.ASCII
)


class Place(NamedTuple):
    host: str
    port: int

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    @property
    def is_address(self) -> bool:
        try:
            ipaddress.ip_address(self.host)
        except ValueError:
            return False
        return True


@dataclass(frozen=True)
class Login:
    username: str | None = None
    password: str | None = field(default=None, repr=False)


@dataclass(frozen=True)
class RedisUrl:
    """Where a Redis is. `str()` is safe to print; `text` may hold passwords."""

    text: str = field(repr=False)
    label: str
    places: tuple[Place, ...] = ()  # the server, or with `master` the Sentinels
    master: str | None = None
    socket_path: str | None = None
    db: int = 0
    login: Login = Login()
    sentinel_login: Login = Login()
    tls: bool = False
    ca: Path | None = None  # with `tls`, the only authorities that are trusted

    def __str__(self) -> str:
        return self.label


def parse_redis_url(text: str) -> RedisUrl:
    """Raises ValueError, whose message never quotes the URL."""
    text = text.strip()  # A Secret made from a file ends in a newline.
    if re.search(r"[\s#]", text) or not text.isprintable():
        raise ValueError("spaces, '#' and unprintable bytes in a Redis URL must be percent-escaped")
    if text.lower().startswith("unix:///"):
        return _unix(text)
    parts = _TCP.fullmatch(text)
    if not parts or ("," in parts["places"] and not parts["sentinel"]):
        raise ValueError(_MALFORMED)
    if parts["query"] is not None and not parts["sentinel"]:
        raise ValueError(f"options after '?' are not supported; {_FORMS}")
    # A master's name is printed, so a password must not pass for a part of it.
    if re.search("=|%3d", parts["master"] or "", re.IGNORECASE):
        raise ValueError("write '?' between the master's name and the options")
    port = SENTINEL_PORT if parts["sentinel"] else DEFAULT_PORT
    scheme = text.partition(":")[0].lower()
    return RedisUrl(
        text=text,
        label=f"{scheme}://{text[parts.start('places') :].partition('?')[0]}",
        places=tuple(_place(it, port) for it in parts["places"].split(",")),
        master=_unescape(parts["master"]),
        db=int(parts["db"] or 0),
        login=_login(parts["login"]),
        sentinel_login=_sentinel_login(parts["query"]),
        tls=bool(parts["tls"]),
    )


def _place(text: str, default_port: int) -> Place:
    parts = _PLACE.fullmatch(text)
    if not parts or not 0 < (port := int(parts[3] or default_port)) < 65536:
        raise ValueError(_MALFORMED)
    place = Place((parts[1] or parts[2]).lower(), port)
    if parts[1] and not (place.is_address and ":" in place.host):
        raise ValueError(_MALFORMED)
    return place


def _login(text: str | None) -> Login:
    if text is None:
        return Login()
    username, _, password = text.partition(":")
    if not password or "@" in text:
        raise ValueError(
            "write the password after a colon, percent-escaped: redis://:PASSWORD@HOST"
        )
    return Login(_unescape(username), _unescape(password))


def _sentinel_login(query: str | None) -> Login:
    if query is None:
        return Login()
    options = dict(it.partition("=")[::2] for it in query.split("&"))
    username, password = options.pop("sentinel_user", None), options.pop("sentinel_password", None)
    if options or not password:
        raise ValueError(
            "after '?' write sentinel_password=PASSWORD, percent-escaped, "
            "and if need be &sentinel_user=USER"
        )
    return Login(_unescape(username), _unescape(password))


def _unix(text: str) -> RedisUrl:
    path, _, options = text[len("unix://") :].partition("?")
    query = re.fullmatch(r"(?:db=([0-9]{1,9}))?", options)
    if not query:
        raise ValueError(f"db is the only option supported after '?'; {_FORMS}")
    return RedisUrl(text=text, label=text, socket_path=_unescape(path), db=int(query[1] or 0))


def _unescape(text: str | None) -> str | None:
    return unquote(text, errors="surrogateescape") if text else None
