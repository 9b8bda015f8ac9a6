"""Reads the lines of an htpasswd file. No message quotes one: it may hold a bare password."""

import re
from collections.abc import Mapping
from functools import lru_cache

_MOST_USERS = 10_000
# A check blocks its worker, and anybody can ask for one. Each of these takes about a second.
_MOST_BCRYPT_COST = 14
_MOST_ROUNDS = 1_000_000

_C = "[./0-9A-Za-z]"
_SALT = r"[!-#%-~]"
_ROUNDS = r"(?:rounds=(?P<rounds>[1-9][0-9]{3,8})\$)?(?!rounds=)"
_BASE64 = "[0-9A-Za-z+/]"
_HASHES = tuple(
    re.compile(pattern)
    for pattern in (
        rf"\$2[aby]\$(?P<cost>0[4-9]|[1-3][0-9])\${_C}{{53}}",
        rf"\$(?:apr)?1\${_SALT}{{0,8}}\${_C}{{22}}",
        rf"\$5\${_ROUNDS}{_SALT}{{0,16}}\${_C}{{43}}",
        rf"\$6\${_ROUNDS}{_SALT}{{0,16}}\${_C}{{86}}",
        rf"\$y\$j(?:[78]5|[789AB]T)\${_C}{{0,86}}\${_C}{{43}}",  # yescrypt, in up to 64 MiB
        rf"\{{SHA\}}{_BASE64}{{27}}=",
        rf"\{{SSHA\}}{_BASE64}{{27,200}}={{0,2}}",
        r"\{PLAIN\}.{1,255}",
        rf"{_C}{{12}}[.26AEIMQUYcgkosw]",  # DES; its last 2 bits are 0, unlike most passwords'
    )
)


@lru_cache(maxsize=16)  # Many routes name one file.
def parse_htpasswd(text: str) -> tuple[Mapping[str, str], tuple[str, ...]]:
    """The hashes by name, and warnings."""
    users: dict[str, str] = {}
    repeats = []
    for number, raw in enumerate(re.split(r"\r\n?|\n", text), 1):
        line = raw.removeprefix("\ufeff").strip()
        if not line or line.startswith("#"):
            continue
        try:
            name, hashed = _parse_line(line)
        except ValueError as error:
            raise ValueError(f"line {number} {error}") from None
        if name in users:
            repeats.append(f"line {number} repeats a name; only its first password works")
        users.setdefault(name, hashed)
        if len(users) > _MOST_USERS:
            raise ValueError(f"has more than {_MOST_USERS:,} users")
    if not users:
        raise ValueError('has no users; "htpasswd -nB NAME" prints a line for one')
    return users, tuple(repeats[:1])


def _parse_line(line: str) -> tuple[str, str]:
    # A third field is a comment.
    name, hashed, *_ = (part.strip() for part in f"{line}:".split(":"))
    if not (name and hashed and (name + hashed).isprintable()):
        raise ValueError('is not of the form "name:hash"')
    match = next(filter(None, (it.fullmatch(hashed) for it in _HASHES)), None)
    if not match:
        raise ValueError(
            'has no whole hash of a supported kind; make one with "htpasswd -nB NAME", '
            'and keep a shell from expanding its "$"'
        )
    effort = match.groupdict()
    if int(effort.get("cost") or 0) > _MOST_BCRYPT_COST:
        raise ValueError(
            f"has a bcrypt cost above {_MOST_BCRYPT_COST}, which would stall the proxy; "
            'make the hash again with "htpasswd -nB -C 10 NAME"'
        )
    if int(effort.get("rounds") or 0) > _MOST_ROUNDS:
        raise ValueError(
            f"has more than {_MOST_ROUNDS:,} rounds, which would stall the proxy; use fewer"
        )
    return name, hashed
