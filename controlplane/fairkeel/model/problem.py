"""Something wrong with a configuration, and where its author can find it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

Severity = Literal["error", "warning"]

# What comes before a private key, or before the hash in a line of an htpasswd file.
SECRET = re.compile(
    r"PRIVATE KEY-----|: ?(?=\$(?:apr1|2[abxy]|[156y])\$[^$]*\$[^$]{8}|\{(?:S?SHA|PLAIN)\})"
)

_LONGEST_VALUE = 80


@dataclass(frozen=True)
class Problem:
    severity: Severity
    source: str
    line: int | None
    field: str
    message: str

    def __str__(self) -> str:
        place = self.source if self.line is None else f"{self.source}:{self.line}"
        parts = (place, self.severity, self.field, self.message)
        return printable(": ".join(part for part in parts if part))


def printable(text: str) -> str:
    """Escape whatever would break a line, drive a terminal or be invisible."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def shortened(text: str) -> str:
    """A user's text, made fit to stand inside a one-line message."""
    if secret := SECRET.search(text):  # as when it is given in place of a path
        text = f"{text[: secret.end()]}..."
    if len(text) > _LONGEST_VALUE:
        text = text[: _LONGEST_VALUE - 3] + "..."
    return printable(text)


def quoted(text: str) -> str:
    return f'"{shortened(text)}"'


def some(names: Sequence[str], most: int) -> str:
    rest = len(names) - most
    return ", ".join(names[:most]) + (f" and {rest:,} more" if rest > 0 else "")
