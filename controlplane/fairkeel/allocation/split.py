"""Divides one whole number among the proxies."""

from fairkeel.allocation.columns import Column, beyond, plus


def max_min(
    total: int, wants: Column, floors: Column | None, before: Column, load: Column
) -> Column:
    """Gives none more than it wants, nor less than its floor. The floors must fit.

    Remainders stay with those who had them before, or else go to those with the least load.
    """
    if sum(wants) <= total:
        return wants
    level, left = _water_level(total, wants)
    if floors and max(floors) > level:
        wide = [floor if floor > level else 0 for floor in floors]
        others = [0 if fixed else want for fixed, want in zip(wide, wants, strict=True)]
        return plus(wide, max_min(total - sum(wide), others, beyond(floors, wide), before, load))
    amounts = [want if want < level else level for want in wants]
    if left:
        unmet = [at for at, want in enumerate(wants) if want > level]
        unmet.sort(key=load.__getitem__)
        lucky = [at for at in unmet if before[at] > level]
        if len(lucky) < left:
            lucky += [at for at in unmet if before[at] <= level]
        for at in lucky[:left]:
            amounts[at] = level + 1
    return amounts


def _water_level(total: int, wants: Column) -> tuple[int, int]:
    """The level and the remainder, where there is not enough for all."""
    count = len(wants)
    for want in sorted(wants):
        if want * count > total:
            break
        total -= want
        count -= 1
    return divmod(total, count)


def portion(total: int, needs: Column, before: Column) -> Column:
    """Hands out all of `total`: for the needs as far as it goes, and the rest ahead of demand."""
    if needs and total > sum(needs):
        return _spread(total, needs, before)
    return max_min(total, needs, None, before, [0] * len(needs))


def _spread(total: int, needs: Column, before: Column) -> Column:
    count, traffic = len(needs), sum(needs)
    first = 1 if total - traffic >= needs.count(0) else 0
    spare = total - traffic - first * needs.count(0)
    # Half of the spare follows the traffic, and half goes everywhere.
    even, scale = (spare * traffic, 2 * count * traffic) if traffic else (spare, count)
    bands = {}
    for need in set(needs):
        extra = (even + spare * count * need) // scale
        # Moves idle capacity, so a proxy is raised only if it has under half of its spare.
        bands[need] = (need or first) + (extra + 1) // 2, (need or first) + extra
    amounts = [
        ideal if had >= ideal else had if had >= low else low
        for had, (low, ideal) in zip(before, map(bands.__getitem__, needs), strict=True)
    ]
    left = _raise(amounts, before, total - sum(amounts))
    if left:
        left = _raise(amounts, [bands[need][1] for need in needs], left)
    if left:
        for at in sorted(range(count), key=needs.__getitem__, reverse=True)[:left]:
            amounts[at] += 1
    return amounts


def _raise(amounts: Column, goals: Column, left: int) -> int:
    """The smallest gaps first, so that whoever goes without has most to spare. Returns the rest."""
    gaps = beyond(goals, amounts)
    if sum(gaps) <= left:
        amounts[:] = plus(amounts, gaps)
        return left - sum(gaps)
    for at in sorted(range(len(gaps)), key=gaps.__getitem__)[gaps.count(0) :]:
        if gaps[at] >= left:
            amounts[at] += left
            break
        amounts[at] += gaps[at]
        left -= gaps[at]
    return 0
