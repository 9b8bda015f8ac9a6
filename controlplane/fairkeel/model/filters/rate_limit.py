"""Builds `rateLimit`."""

from fairkeel.model.encoding import Object, without_nulls
from fairkeel.model.field import Field
from fairkeel.model.filters.address_list import read_ranges
from fairkeel.model.filters.context import Context

_PERIODS_S = {"perSecond": 1, "perMinute": 60}


def build(field: Field, context: Context) -> Object | None:
    multiplier, status = field["burstMultiplier"].read(int, 5), field["status"].read(int, 429)
    rates = [
        {"count": count, "period": period_s, "burst": count * multiplier}
        for name, period_s in _PERIODS_S.items()
        if (count := field[name].read(int, 0))
    ]
    connections = field["connections"].read(int, None)
    exempt = read_ranges(field["exempt"])
    if not (rates or connections) and field.is_sound:
        field.error("limits nothing; give perSecond, perMinute or connections")
    return without_nulls(
        rates=rates,
        connections=connections,
        exempt=exempt or None,
        status=status,
        connections_status=field["connectionsStatus"].read(int, status),
        name=field["name"].read(str.strip, "") or None,
    )
