"""Limits, costs and shares. They are exact, so that ten costs of 0.1 fill a limit of 1."""

from fractions import Fraction

LEAST = 0.000001
MOST = 10**12


def parse_limit(value: object) -> Fraction:
    return _parse(value, 0, "0")


def parse_positive(value: object) -> Fraction:
    """A cost or a share."""
    return _parse(value, LEAST, f"{LEAST:f}")


def as_number(amount: Fraction) -> int | float:
    """For JSON and messages. Parsing it gives back any amount that was parsed."""
    return amount.numerator if amount.denominator == 1 else float(amount)


def _parse(value: object, least: float, spelling: str) -> Fraction:
    # NaN fails the comparison too, where a JSON Schema's bounds let it through.
    if isinstance(value, bool) or not isinstance(value, int | float) or not least <= value <= MOST:
        raise ValueError(f"must be a number from {spelling} to {MOST}")
    return Fraction(str(value))
