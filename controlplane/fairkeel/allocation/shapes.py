"""Turns what each proxy needs at each level into the numbers that its scheduler enforces."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from fairkeel.allocation.accounts import ProxyAccount
from fairkeel.allocation.levels import Seating
from fairkeel.allocation.messages import LevelGrant
from fairkeel.allocation.split import portion

NO_GRANT = LevelGrant(0, 0, 0)


class LevelShape(NamedTuple):
    nominal: list[int]
    reserved: list[int]
    most: list[int] | None


class Shape(NamedTuple):
    """Every list has one entry for each proxy."""

    seats: list[int]
    levels: dict[str, LevelShape]


def shape(
    policy: str,
    seating: Seating,
    needs: Mapping[str, Sequence[int]],
    accounts: Iterable[ProxyAccount],
) -> Shape:
    """Each of the fleet's numbers is handed out in full, so a lone proxy gets the policy's own."""
    accounts = list(accounts)
    grants = [each.grant.policies.get(policy) if each.grant else None for each in accounts]
    used, claimed, levels = [0] * len(accounts), [0] * len(accounts), {}
    for name, limits in seating.limits.items():
        need = needs[name]
        before = [grant.levels.get(name, NO_GRANT) if grant else NO_GRANT for grant in grants]
        reserved = portion(limits.reserved, need, [each.reserved for each in before])
        lent = portion(
            limits.nominal - limits.reserved,
            _beyond(need, reserved),
            [max(0, each.nominal - each.reserved) for each in before],
        )
        nominal, most = _sum(reserved, lent), None
        if name in seating.mosts:
            wished = _sum(nominal, _beyond(need, nominal))
            wished = wished if sum(wished) <= seating.mosts[name] else list(need)
            most = portion(seating.mosts[name], wished, [each.most or 0 for each in before])
        levels[name] = LevelShape(nominal, reserved, most)
        used = _sum(used, need)
        claimed = _sum(claimed, _beyond(reserved, need))

    had = [each.granted.get((policy,), 0) for each in accounts]
    left = max(0, seating.seats - seating.excess.over - sum(used))
    if left >= sum(claimed):
        return Shape(portion(sum(used) + left, _sum(used, claimed), had), levels)
    # Rounding has reserved more than there is, or slow requests hold it.
    return Shape(_sum(used, portion(left, claimed, _beyond(had, used))), levels)


def _sum(one: Sequence[int], other: Sequence[int]) -> list[int]:
    return [a + b for a, b in zip(one, other, strict=True)]


def _beyond(one: Sequence[int], other: Sequence[int]) -> list[int]:
    return [a - b if a > b else 0 for a, b in zip(one, other, strict=True)]
