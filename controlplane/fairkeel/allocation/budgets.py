"""Divides the budgets among backends and consumers, over the whole fleet."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import partial
from math import ceil, lcm
from typing import Literal, NamedTuple

from fairkeel.allocation.orders import POLICIES
from fairkeel.allocation.overhang import Excess, Overhang
from fairkeel.allocation.settle import Sieve, settle
from fairkeel.allocation.table import Bid, Pool, Table
from fairkeel.allocation.terms import Budget, Claim
from fairkeel.allocation.turns import Turns

UNLIMITED = 10**9  # requests; a proxy must still be able to count them in a double


class Claimant(NamedTuple):
    kind: Literal["backend", "consumer"]
    name: str


class Budgets:
    """One step's view. Each budget is counted in a fraction so small that all is whole."""

    def __init__(
        self,
        budgets: Mapping[str, Budget],
        claims: Mapping[Claimant, Claim],
        of_proxies: Overhang[int],
        of_consumers: Overhang[Fraction],
        turns: Turns[Claimant],
    ) -> None:
        self.parts: dict[Claimant, float] = {}
        self._claims, self._turns, self._of_proxies = claims, turns, of_proxies
        limits: dict[str, Fraction] = defaultdict(Fraction)
        limits.update({name: budget.limit for name, budget in budgets.items()})
        scales = {name: limit.denominator for name, limit in limits.items()}
        for claim in claims.values():
            for name, cost in claim.costs.items():
                scales[name] = lcm(scales.get(name, 1), cost.denominator)
        self._limits = {name: int(limits[name] * scale) for name, scale in scales.items()}
        self._policies = {name: budgets.get(name, Budget(Fraction())).policy for name in scales}

        self._excess: dict[str, Excess[int]] = {}
        for name, scale in scales.items():
            each = of_consumers.of(name)
            amounts = (each.over, each.pinned, each.stuck)
            self._excess[name] = Excess(*(ceil(amount * scale) for amount in amounts))

        self._bids: dict[Claimant, Bid[Claimant]] = {}
        for key, claim in claims.items():
            costs = [
                (name, cost.numerator * scales[name] // cost.denominator)
                for name, cost in claim.costs.items()
                if cost
            ]
            step = self._dominant(costs) / float(claim.share)
            most = UNLIMITED if claim.maximum is None else claim.maximum
            self._bids[key] = Bid(key, most, costs, step, claim.priority)
            if key.kind == "backend" and (slow := of_proxies.excess.get(key.name)):
                for name, whole in costs:
                    self._excess[name].over += slow.over * whole
                    self._excess[name].pinned += slow.pinned * whole
                    self._excess[name].stuck += slow.stuck * whole

    def divide(self, asked: dict[Claimant, int]) -> dict[Claimant, int]:
        asked = {
            key: units if units <= self._bids[key].units else self._ceiling(key)
            for key, units in asked.items()
        }
        # A claim may use budgets of several policies, and has to satisfy each.
        sieve: Sieve[Claimant] | None = None
        for policy in sorted(set(self._policies.values())):
            own = partial(self._divide_under, policy)
            sieve = partial(settle, sieve, own) if sieve else own
        return sieve(asked) if sieve else asked

    def is_hopeless(self, key: Claimant) -> bool:
        costs = self._bids[key].costs
        return any(self._excess[name].thwarts(cost, self._limits[name]) for name, cost in costs)

    def add_spare(
        self, amounts: Mapping[Claimant, int], before: Mapping[str, int], bare: Mapping[str, int]
    ) -> dict[str, int]:
        """Each backend's total. `bare` counts the proxies that would have none of it."""
        room = {name: limit - self._excess[name].over for name, limit in self._limits.items()}
        for key, units in amounts.items():
            for name, cost in self._bids[key].costs:
                room[name] -= units * cost
        needs = {key.name: amounts.get(key, 0) for key in self._bids if key.kind == "backend"}
        bids = self._spare_bids(needs)
        table = Table[str]({name: Pool(max(0, left)) for name, left in room.items()})

        short = table.short_pools([bid.up_to(bare[bid.key]) for bid in bids])
        for bid in bids:
            table.take(bid, 0 if any(name in short for name, _ in bid.costs) else bare[bid.key])
        ideal = Table[str]({name: Pool(left) for name, left in table.room.items()})
        ideal.amounts = dict(table.amounts)
        ideal.fill(bids)

        # Moves idle capacity, so a backend is raised only if it has under half of its spare.
        had = {name: before[name] - need for name, need in needs.items()}
        for bid in bids:
            goal = ideal.amounts[bid.key]
            table.take(bid, max(goal // 2, min(goal, had[bid.key])))
        for bid in sorted(bids, key=lambda bid: (had[bid.key] - table.amounts[bid.key]) * bid.step):
            table.take(bid, had[bid.key])
        table.fill(bids)
        return {name: need + table.amounts[name] for name, need in needs.items()}

    def _spare_bids(self, needs: Mapping[str, int]) -> list[Bid[str]]:
        keys = {name: Claimant("backend", name) for name in needs}
        sizes = {name: self._dominant(self._bids[key].costs) for name, key in keys.items()}
        traffic = sum(need * sizes[name] for name, need in needs.items()) or 1.0
        bids = []
        for name, key in keys.items():
            # Half of the spare follows the traffic, and half goes everywhere.
            weight = 1 / len(needs) + needs[name] * sizes[name] / traffic
            most = max(0, self._ceiling(key) - needs[name])
            bids.append(Bid(name, most, self._bids[key].costs, sizes[name] / weight))
        return bids

    def _ceiling(self, key: Claimant) -> int:
        over = self._of_proxies.of(key.name).over if key.kind == "backend" else 0
        return max(0, self._bids[key].units - over)

    def _dominant(self, costs: Sequence[tuple[str, int]]) -> float:
        return max([cost / (self._limits[name] or 1) for name, cost in costs], default=1.0)

    def _divide_under(self, policy: str, asked: dict[Claimant, int]) -> dict[Claimant, int]:
        names = {name for name, each in self._policies.items() if each == policy}
        bids = []
        for key, units in asked.items():
            bid = self._bids[key].up_to(units)
            if len(names) < len(self._policies):
                bid = replace(bid, costs=[each for each in bid.costs if each[0] in names])
            bids.append(bid)
        pools = {name: Pool(self._limits[name]) for name in names}
        # Where all that is asked for fits, the slow requests are a part of it.
        for name in Table[Claimant](pools).short_pools(bids):
            excess = self._excess[name]
            pools[name] = Pool(self._limits[name], excess.over, excess.pinned)
        table = Table[Claimant](pools)
        least = [bid.up_to(units) for bid in bids if (units := self._claims[bid.key].minimum)]
        for tier in POLICIES[policy](least) + POLICIES[policy](bids):
            table.serve(tier, self._turns)
        self.parts.update(table.parts)
        return {key: table.amounts.get(key, 0) for key in asked}
