"""The Redis URLs that both the control plane and the Lua workers understand."""

import re
from dataclasses import dataclass, field
from urllib.parse import SplitResult, unquote, urlsplit

DEFAULT_PORT = 6379
_FORMS = "write redis://[[USER]:PASSWORD@]HOST[:PORT][/DB] or unix:///PATH[?db=N]"


@dataclass(frozen=True)
class RedisUrl:
    """Where a Redis is. `str()` is safe to print; `text` may hold a password."""

    text: str = field(repr=False)
    label: str
    host: str = ""
    port: int = DEFAULT_PORT
    socket_path: str | None = None
    db: int = 0
    username: str | None = None
    password: str | None = field(default=None, repr=False)

    def __str__(self) -> str:
        return self.label


def parse_redis_url(text: str) -> RedisUrl:
    """Raises ValueError, whose message never quotes the URL."""
    if re.search(r"[\s#]", text):
        raise ValueError("spaces and '#' in a Redis URL must be percent-escaped")
    try:
        parts = urlsplit(text)
        port = parts.port
    except ValueError:
        raise ValueError(f"{_FORMS}, with the password percent-escaped") from None
    if text.startswith("redis://"):
        return _tcp(text, parts, DEFAULT_PORT if port is None else port)
    if text.startswith("unix:///"):
        return _unix(text, parts)
    if parts.scheme == "rediss":
        raise ValueError("TLS to Redis (rediss://) is not supported; use redis:// or unix://")
    raise ValueError(_FORMS)


def _tcp(text: str, parts: SplitResult, port: int) -> RedisUrl:
    if "?" in text:
        raise ValueError(f"options after '?' are not supported; {_FORMS}")
    path = re.fullmatch(r"(?:/([0-9]{1,9})?)?", parts.path)
    userinfo, _, location = parts.netloc.rpartition("@")
    host_is_valid = re.fullmatch(r"(\[[0-9a-fA-F:.]+\]|[\w.-]+)(:[0-9]+)?", location, re.ASCII)
    if not (path and host_is_valid and parts.hostname and port):
        raise ValueError(f"{_FORMS}, with the password percent-escaped")
    if "@" in parts.netloc and (not parts.password or "@" in userinfo):
        raise ValueError(
            "write the password after a colon, percent-escaped: redis://:PASSWORD@HOST"
        )
    return RedisUrl(
        text=text,
        label=f"redis://{location}{parts.path}",
        host=parts.hostname,
        port=port,
        db=int(path[1] or 0),
        username=unquote(parts.username) if parts.username else None,
        password=unquote(parts.password, errors="surrogateescape") if parts.password else None,
    )


def _unix(text: str, parts: SplitResult) -> RedisUrl:
    query = re.fullmatch(r"(?:db=([0-9]{1,9}))?", parts.query)
    if not query:
        raise ValueError(f"db is the only option supported after '?'; {_FORMS}")
    return RedisUrl(text=text, label=text, socket_path=unquote(parts.path), db=int(query[1] or 0))
