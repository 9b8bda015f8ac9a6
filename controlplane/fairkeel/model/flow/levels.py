"""Builds a policy's priority levels."""

from fairkeel.model.config import CATCH_ALL, Level
from fairkeel.model.field import Field
from fairkeel.model.names import check_name
from fairkeel.model.units import duration_between

CATCH_ALL_SHARES = 5
_LIMITED_ONLY = ("borrowingLimitPercent", "maxSeatsPerFlow")

_parse_queue_timeout = duration_between("1ms", "1d")


def build_levels(field: Field) -> dict[str, Level]:
    levels = {}
    for name in sorted({*field.names(), CATCH_ALL}):
        item = field[name]
        check_name(name, item, "level")
        levels[name] = _level(name, item)

    shares = field[CATCH_ALL]["nominalConcurrencyShares"]
    if not any(level.shares for level in levels.values()) and are_shares_sound(field):
        shares.error("every level has 0 shares, so the seats cannot be divided; give one some")
    return levels


def are_shares_sound(field: Field) -> bool:
    """Whether the shares that were built are the ones meant, whatever else is wrong."""
    return field.is_readable and all(
        field[name].is_readable
        and field[name]["exempt"].is_sound
        and field[name]["nominalConcurrencyShares"].is_sound
        for name in field.names()
    )


def _level(name: str, field: Field) -> Level:
    exempt = field["exempt"].read(bool, Level.exempt)
    for limit in _LIMITED_ONLY:
        if exempt and field[limit].is_given:
            field[limit].error('an exempt level never waits for seats; remove this, or "exempt"')

    shares = CATCH_ALL_SHARES if name == CATCH_ALL else 0 if exempt else Level.shares
    return Level(
        exempt=exempt,
        shares=field["nominalConcurrencyShares"].read(int, shares),
        lendable_percent=field["lendablePercent"].read(int, Level.lendable_percent),
        borrowing_percent=field["borrowingLimitPercent"].read(int, None),
        priority=field["priority"].read(int, Level.priority),
        max_seats_per_flow=field["maxSeatsPerFlow"].read(int, None),
        queue_length=field["queueLengthLimit"].read(int, Level.queue_length),
        max_waiters=field["maxWaiters"].read(int, Level.max_waiters),
        queue_timeout_s=field["queueTimeout"].read(_parse_queue_timeout, Level.queue_timeout_s),
    )
