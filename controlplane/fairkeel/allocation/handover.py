"""Moves grants towards their targets: they shrink at once, and grow only into what is free.

This alone keeps the limits. A wrong target could waste capacity, but not overdraw it.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from fractions import Fraction
from itertools import compress
from math import lcm
from operator import sub
from typing import Any

from fairkeel.allocation.accounts import ConsumerAccount, ProxyAccount, Resource
from fairkeel.allocation.columns import Column, beyond, least, transpose
from fairkeel.allocation.messages import Grant, LevelGrant, PolicyGrant
from fairkeel.allocation.shapes import Shape
from fairkeel.allocation.targets import Situation, Targets
from fairkeel.model.seats import divide

Booked = Mapping[Resource, Fraction]
NONE: Booked = {}


def hand_over(situation: Situation, targets: Targets) -> bool:
    """Says whether any grant changed."""
    terms, proxies = situation.terms, list(situation.proxies.values())
    booked = transpose([account.booked for account in proxies], terms.backends, 0)
    free = _Free(situation, {name: sum(column) for name, column in booked.items()})

    has_changed = False
    for name, units in targets.consumers.items():
        has_changed |= _grant_consumer(situation.consumers[name], units, free)

    columns = []
    for name, claim in terms.backends.items():
        column, held = targets.backends[name], booked[name]
        room = sum(column) if claim.maximum is None else claim.maximum - sum(held)
        column, grown = _grow(column, held, free.fit(claim.costs, room))
        free.spend(claim.costs, grown)
        columns.append(column)
    rows = zip(*columns, strict=True) if columns else [()] * len(proxies)
    backends = [dict(compress(zip(terms.backends, row, strict=True), row)) for row in rows]

    policies = {
        name: _grant_seats(name, shape, targets.seats[name], situation, proxies)
        for name, shape in targets.policies.items()
    }
    for index, proxy in enumerate(proxies):
        own = {name: grants[index] for name, grants in policies.items()}
        has_changed |= proxy.offer(Grant(0, own, backends[index]))
    return has_changed


class _Free:
    """What no holder may be using, counted in a fraction so small that all is whole."""

    def __init__(self, situation: Situation, requests: Mapping[str, int]) -> None:
        terms, consumers = situation.terms, situation.consumers.values()
        limits = {name: budget.limit for name, budget in terms.budgets.items()}
        amounts: list[Mapping[Any, Fraction]] = [limits]
        amounts += [claim.costs for claim in terms.backends.values()]
        amounts += [account.booked for account in consumers]
        amounts += [account.report.claim.costs for account in consumers if account.report]
        self._scale = lcm(*{amount.denominator for each in amounts for amount in each.values()})
        self._left = Counter[Resource]({name: self._whole(it) for name, it in limits.items()})
        for name, claim in terms.backends.items():
            self.spend(claim.costs, requests[name])
        for account in consumers:
            self.spend(account.booked, 1)

    def fit(self, costs: Mapping[str, Fraction], most: int, own: Booked = NONE) -> int:
        """How many units fit in every budget, counting what their holder has already."""
        for name, cost in costs.items():
            if cost:
                room = max(0, self._left[name]) + self._whole(own.get(name, 0))
                most = min(most, room // self._whole(cost))
        return most

    def spend(self, costs: Mapping[Any, Fraction], units: int, own: Booked = NONE) -> None:
        for name, cost in costs.items():
            self._left[name] -= max(0, units * self._whole(cost) - self._whole(own.get(name, 0)))

    def _whole(self, amount: Fraction | int) -> int:
        above, below = amount.as_integer_ratio()
        return above * self._scale // below


def _grow(targets: Column, booked: Column, free: int) -> tuple[Column, int]:
    """The amounts to grant, and how much of `free` they take."""
    gaps = beyond(targets, booked)
    left = free = max(0, free)
    if sum(gaps) <= free:
        return targets, sum(gaps)
    amounts = list(map(sub, targets, gaps))
    # Those with least go first, since they may have nothing to work with.
    for at in sorted(compress(range(len(gaps)), gaps), key=booked.__getitem__):
        if gaps[at] >= left:
            amounts[at] += left
            break
        amounts[at] += gaps[at]
        left -= gaps[at]
    return amounts, free


def _grant_consumer(account: ConsumerAccount, units: int, free: _Free) -> bool:
    assert account.report, "only a consumer that has reported has a target"
    costs = account.report.claim.costs
    units = free.fit(costs, units, account.booked)
    free.spend(costs, units, account.booked)
    return account.offer(units, costs)


def _grant_seats(
    policy: str, shape: Shape, total: int, situation: Situation, proxies: Sequence[ProxyAccount]
) -> list[PolicyGrant]:
    key, rows = (policy,), [account.booked for account in proxies]
    booked = [row.get(key, 0) for row in rows]
    for at, account in enumerate(proxies):
        for amounts in account.open.values():
            # A proxy helps itself to an even part of a policy that its grant does not name yet.
            if key not in amounts:
                booked[at] = max(booked[at], total // len(proxies))
    seats, _ = _grow(shape.seats, booked, total - sum(booked))

    limits = divide(total, situation.terms.policies[policy].levels)
    levels: list[dict[str, LevelGrant]] = [{} for _ in proxies]
    for name, (nominals, reserveds, targets) in shape.levels.items():
        mosts: Sequence[int | None] = [None] * len(proxies)
        if targets is not None:
            booked = [row.get((policy, name), 0) for row in rows]
            mosts, _ = _grow(targets, booked, (limits[name].most or 0) - sum(booked))
            # A level may always fill its reserved seats, so they must not pass its most.
            nominals, reserveds = least(nominals, mosts), least(reserveds, mosts)
        for own, grant in zip(levels, map(LevelGrant, nominals, reserveds, mosts), strict=True):
            own[name] = grant
    return list(map(PolicyGrant, seats, levels))
