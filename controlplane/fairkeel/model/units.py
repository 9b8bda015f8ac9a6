"""Durations and sizes, as people write them."""

import re
from collections.abc import Callable
from decimal import Decimal

from fairkeel.model.problem import quoted

_SECONDS: dict[str, int | Decimal] = {
    "d": 86_400,
    "h": 3_600,
    "m": 60,
    "s": 1,
    "ms": Decimal("0.001"),
}
_NUMBER = r"[0-9]{1,12}(?:\.[0-9]{1,9})?"
# Largest unit first, each at most once: "1s1s" and "30s1m" are likelier slips than sums.
_DURATION = re.compile("".join(f"(?:({_NUMBER}){unit})?" for unit in _SECONDS))

LARGEST_BODY = 1 << 40  # that a route may set as its limit

_BYTES = {"": 1, "k": 1 << 10, "m": 1 << 20, "g": 1 << 30}
_SIZE = re.compile(r"([0-9]{1,15})([kmgKMG]?)")


def parse_duration(text: str) -> float:
    """The seconds in "250ms", "1.5s" or "1m30s". Range checks are the caller's."""
    if re.fullmatch(_NUMBER, text):
        raise ValueError(f'{quoted(text)} has no unit; write "{text}s" or "{text}ms"')
    match = _DURATION.fullmatch(text)
    if not text or not match:
        raise ValueError(
            f"{quoted(text)} is not a duration; write a number and a unit (ms, s, m, h or d) "
            'with no space, such as "250ms", "1.5s" or "1m30s"'
        )
    # Decimal, so that "1.1m" and "66s" are the same number.
    amounts = zip(match.groups(), _SECONDS.values(), strict=True)
    return float(sum(Decimal(amount) * seconds for amount, seconds in amounts if amount))


def duration_between(shortest: str, longest: str) -> Callable[[str], float]:
    def parse(text: str) -> float:
        seconds = parse_duration(text)
        if not parse_duration(shortest) <= seconds <= parse_duration(longest):
            raise ValueError(f"must be from {shortest} to {longest}, not {quoted(text)}")
        return seconds

    return parse


def parse_size(text: str) -> int:
    """The bytes in "512", "32k", "64m" or "1g". As in nginx, k is 1,024."""
    match = _SIZE.fullmatch(text)
    if not match:
        raise ValueError(
            f"{quoted(text)} is not a size; write a whole number of bytes, "
            'or add k, m or g, such as "32k" or "64m"'
        )
    return int(match[1]) * _BYTES[match[2].lower()]
