"""Divides one whole number among the proxies."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import TypeVar

K = TypeVar("K", bound=Hashable)


def max_min(
    total: int,
    wants: Mapping[K, int],
    floors: Mapping[K, int],
    before: Mapping[K, int],
    load: Mapping[K, int],
) -> dict[K, int]:
    """Gives none more than it wants, nor less than its floor. The floors must fit.

    Remainders stay with those who had them before, or else go to those with the least load.
    """
    level, left = _water_level(total, wants.values())
    if left is None:
        return dict(wants)
    if wide := {key: floor for key, floor in floors.items() if floor > level}:
        others = {key: want for key, want in wants.items() if key not in wide}
        narrow = {key: floor for key, floor in floors.items() if key not in wide}
        return wide | max_min(total - sum(wide.values()), others, narrow, before, load)
    amounts = {key: want if want < level else level for key, want in wants.items()}
    if left:
        unmet = sorted([key for key, want in wants.items() if want > level], key=load.__getitem__)
        lucky = [key for key in unmet if before.get(key, 0) > level]
        if len(lucky) < left:
            lucky += [key for key in unmet if before.get(key, 0) <= level]
        amounts.update(dict.fromkeys(lucky[:left], level + 1))
    return amounts


def _water_level(total: int, wants: Iterable[int]) -> tuple[int, int | None]:
    """The level and the remainder; no remainder if there is enough for all."""
    rising = sorted(wants)
    count = len(rising)
    for want in rising:
        if want * count > total:
            return divmod(total, count)
        total -= want
        count -= 1
    return 0, None


def portion(total: int, needs: Sequence[int], before: Sequence[int]) -> list[int]:
    """Hands out all of `total`: for the needs as far as it goes, and the rest ahead of demand."""
    if total == sum(needs) or not needs:
        return list(needs)
    if total > sum(needs):
        return _spread(total, needs, before)
    wants = dict(enumerate(needs))
    amounts = max_min(total, wants, {}, dict(enumerate(before)), dict.fromkeys(wants, 0))
    return list(amounts.values())


def _spread(total: int, needs: Sequence[int], before: Sequence[int]) -> list[int]:
    count, traffic = len(needs), sum(needs)
    bases = [need or 1 for need in needs] if total - traffic >= needs.count(0) else needs
    spare = total - sum(bases)
    # Half of the spare follows the traffic, and half goes everywhere.
    even, scale = (spare * traffic, 2 * count * traffic) if traffic else (spare, count)
    ideals = [
        base + (even + spare * count * need) // scale
        for base, need in zip(bases, needs, strict=True)
    ]
    # Moves idle capacity, so a proxy is raised only if it has under half of its spare.
    amounts = [
        ideal if had >= ideal else had if 2 * had >= base + ideal else (base + ideal + 1) // 2
        for had, base, ideal in zip(before, bases, ideals, strict=True)
    ]
    left = total - sum(amounts)
    for goals in (before, ideals):
        gaps = [goal - amount for goal, amount in zip(goals, amounts, strict=True)] if left else []
        # The smallest first, so that the one who goes without is the one with most to spare.
        for index in sorted([i for i, gap in enumerate(gaps) if gap > 0], key=gaps.__getitem__):
            more = gaps[index] if gaps[index] < left else left
            amounts[index] += more
            left -= more
    if left:
        for index in sorted(range(count), key=needs.__getitem__, reverse=True)[:left]:
            amounts[index] += 1
    return amounts
