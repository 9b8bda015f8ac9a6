"""Turns what each proxy needs at each level into the numbers that its scheduler enforces."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from fairkeel.allocation.accounts import ProxyAccount
from fairkeel.allocation.columns import Column, beyond, greatest, plus
from fairkeel.allocation.levels import Seating
from fairkeel.allocation.messages import LevelGrant
from fairkeel.allocation.split import portion

NO_GRANT = LevelGrant(0, 0, 0)


class LevelShape(NamedTuple):
    nominal: Column
    reserved: Column
    most: Column | None


class Shape(NamedTuple):
    seats: Column
    levels: dict[str, LevelShape]


def shape(
    policy: str,
    seating: Seating,
    needs: Mapping[str, Column],
    accounts: Iterable[ProxyAccount],
) -> Shape:
    """Each of the fleet's numbers is handed out in full, so a lone proxy gets the policy's own."""
    accounts = list(accounts)
    grants = [each.grant.policies.get(policy) if each.grant else None for each in accounts]
    used, claimed, levels = [0] * len(accounts), [0] * len(accounts), {}
    for name, limits in seating.limits.items():
        need = needs[name]
        before = [grant.levels.get(name, NO_GRANT) if grant else NO_GRANT for grant in grants]
        had_reserved = [each.reserved for each in before]
        reserved = portion(limits.reserved, need, had_reserved)
        lent = portion(
            limits.nominal - limits.reserved,
            beyond(need, reserved),
            beyond([each.nominal for each in before], had_reserved),
        )
        nominal, most = plus(reserved, lent), None
        if name in seating.mosts:
            wished = greatest(nominal, need)
            wished = wished if sum(wished) <= seating.mosts[name] else need
            most = portion(seating.mosts[name], wished, [each.most or 0 for each in before])
        levels[name] = LevelShape(nominal, reserved, most)
        used = plus(used, need)
        claimed = plus(claimed, beyond(reserved, need))

    had = [each.granted.get((policy,), 0) for each in accounts]
    left = max(0, seating.seats - seating.excess.over - sum(used))
    if left >= sum(claimed):
        return Shape(portion(sum(used) + left, plus(used, claimed), had), levels)
    # Rounding has reserved more than there is, or slow requests hold it.
    return Shape(plus(used, portion(left, claimed, beyond(had, used))), levels)
