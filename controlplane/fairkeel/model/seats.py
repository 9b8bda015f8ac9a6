"""Divides a policy's seats among its levels, in integers, so that everyone gets the same result."""

from collections.abc import Mapping
from typing import NamedTuple

from fairkeel.model.config import Level


class Limits(NamedTuple):
    nominal: int
    reserved: int  # never lent
    most: int | None  # None without a borrowing limit


def divide(seats: int, levels: Mapping[str, Level]) -> dict[str, Limits]:
    """Each level's limits. Some level must have shares."""
    all_shares = sum(level.shares for level in levels.values())
    return {name: _limits(seats, all_shares, level) for name, level in levels.items()}


def _limits(seats: int, all_shares: int, level: Level) -> Limits:
    nominal = -(-seats * level.shares // all_shares)
    borrowing = level.borrowing_percent
    return Limits(
        nominal=nominal,
        reserved=nominal - _percent_of(nominal, level.lendable_percent),
        most=None if borrowing is None else nominal + _percent_of(nominal, borrowing),
    )


def _percent_of(amount: int, percent: int) -> int:
    # Halves go up, where Python's round() would take them to the even number.
    return (amount * percent + 50) // 100
