"""Moves grants towards their targets: they shrink at once, and grow only into what is free.

This alone keeps the limits. A wrong target could waste capacity, but not overdraw it.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from fractions import Fraction

from fairkeel.allocation.accounts import ConsumerAccount, ProxyAccount, Resource
from fairkeel.allocation.messages import Grant, LevelGrant, PolicyGrant
from fairkeel.allocation.shapes import Shape
from fairkeel.allocation.targets import Situation, Targets
from fairkeel.model.seats import divide


def hand_over(situation: Situation, targets: Targets) -> bool:
    """Says whether any grant changed."""
    terms, proxies = situation.terms, list(situation.proxies.values())
    rows = [account.booked for account in proxies]
    booked = {name: [row.get(name, 0) for row in rows] for name in terms.backends}
    free: dict[Resource, Fraction] = defaultdict(Fraction)
    free.update({name: budget.limit for name, budget in terms.budgets.items()}.items())
    for name, claim in terms.backends.items():
        for budget, cost in claim.costs.items():
            free[budget] -= cost * sum(booked[name])
    for account in situation.consumers.values():
        for key, amount in account.booked.items():
            free[key] -= amount

    has_changed = False
    for name, units in targets.consumers.items():
        has_changed |= _grant_consumer(situation.consumers[name], units, free)

    backends: list[dict[str, int]] = [{} for _ in proxies]
    for name, claim in terms.backends.items():
        column, held = targets.backends[name], booked[name]
        room = [free[budget] // cost for budget, cost in claim.costs.items() if cost]
        room.append(sum(column) if claim.maximum is None else claim.maximum - sum(held))
        column, grown = _grow(column, held, min(room))
        for budget, cost in claim.costs.items():
            free[budget] -= cost * grown
        for row, requests in zip(backends, column, strict=True):
            if requests:
                row[name] = requests

    policies = {
        name: _grant_seats(name, shape, targets.seats[name], situation, proxies)
        for name, shape in targets.policies.items()
    }
    for index, proxy in enumerate(proxies):
        own = {name: grants[index] for name, grants in policies.items()}
        has_changed |= proxy.offer(Grant(0, own, backends[index]))
    return has_changed


def _grow(targets: Sequence[int], booked: Sequence[int], free: int) -> tuple[list[int], int]:
    """The amounts to grant, and how much of `free` they take."""
    amounts = list(targets)
    left = free = max(0, free)
    short = [index for index, held in enumerate(booked) if targets[index] > held]
    # Those with least go first, since they may have nothing to work with.
    for index in sorted(short, key=booked.__getitem__):
        more = targets[index] - booked[index]
        if more > left:
            more = left
            amounts[index] = booked[index] + left
        left -= more
    return amounts, free - left


def _grant_consumer(account: ConsumerAccount, units: int, free: dict[Resource, Fraction]) -> bool:
    assert account.report, "only a consumer that has reported has a target"
    costs, booked = account.report.claim.costs, account.booked
    for budget, cost in costs.items():
        if cost:
            units = min(units, (booked.get(budget, 0) + max(free[budget], Fraction())) // cost)
    for budget, cost in costs.items():
        free[budget] -= max(Fraction(), units * cost - booked.get(budget, 0))
    return account.offer(units, costs)


def _grant_seats(
    policy: str, shape: Shape, total: int, situation: Situation, proxies: Sequence[ProxyAccount]
) -> list[PolicyGrant]:
    booked = [account.booked.get((policy,), 0) for account in proxies]
    for index, account in enumerate(proxies):
        # A proxy helps itself to an even part of a policy that its grant does not name yet.
        if any((policy,) not in amounts for amounts in account.open.values()):
            booked[index] = max(booked[index], total // len(proxies))
    seats, _ = _grow(shape.seats, booked, total - sum(booked))

    limits = divide(total, situation.terms.policies[policy].levels)
    levels: Mapping[str, list[LevelGrant]] = {name: [] for name in shape.levels}
    for name, (nominals, reserveds, mosts) in shape.levels.items():
        if mosts is None:
            levels[name].extend(map(LevelGrant, nominals, reserveds, [None] * len(proxies)))
            continue
        booked = [account.booked.get((policy, name), 0) for account in proxies]
        mosts, _ = _grow(mosts, booked, (limits[name].most or 0) - sum(booked))
        # A level may always fill its reserved seats, so they must not pass its most.
        levels[name].extend(
            LevelGrant(min(nominal, most), min(reserved, most), most)
            for nominal, reserved, most in zip(nominals, reserveds, mosts, strict=True)
        )
    return [
        PolicyGrant(each, {name: grants[index] for name, grants in levels.items()})
        for index, each in enumerate(seats)
    ]
