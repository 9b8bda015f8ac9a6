"""Weighted max-min in whole units, over several pools at once.

What fits is decided in integers. Floats only decide who goes next.
"""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from heapq import heapify, heappop, heapreplace
from typing import Generic, NamedTuple, TypeVar

from fairkeel.allocation.turns import Turns

K = TypeVar("K", bound=Hashable)

SLICES = 32  # of a unit, in finding a fair share that is less than one


class Pool(NamedTuple):
    limit: int
    # See `overhang.Excess`.
    over: int = 0
    pinned: int = 0


@dataclass(slots=True)
class Bid(Generic[K]):
    key: K
    units: int  # the most it can use, counting what it has from earlier tiers
    costs: Sequence[tuple[str, int]]  # of one unit, by pool; above zero
    step: float  # how far one unit raises it; the lowest goes next
    priority: int = 0
    lump: int = 1  # fewer units are of no use to its widest waiter

    def up_to(self, units: int) -> "Bid[K]":
        return Bid(
            self.key, min(units, self.units), self.costs, self.step, self.priority, self.lump
        )


class Table(Generic[K]):
    def __init__(self, pools: Mapping[str, Pool]) -> None:
        self.room = {name: max(0, pool.limit - pool.over) for name, pool in pools.items()}
        self.amounts: dict[K, int] = {}
        self.parts: dict[K, float] = {}  # fair shares below one lump, as parts of it
        self._pools = pools
        self._draining = {name: min(pool.over, pool.limit) for name, pool in pools.items()}

    def serve(self, tier: Iterable[Bid[K]], turns: Turns[K]) -> None:
        """Shares the room among equals. First lumps go by turns, so nobody is priced out."""
        bids = [bid for bid in tier if bid.units > self.amounts.setdefault(bid.key, 0)]
        if not self.short_pools(bids):
            for bid in bids:
                self.take(bid, bid.units)
            return
        lacking = {bid.key: bid for bid in bids if self._lack(bid) > 0}
        parts = self._find_parts(bids, lacking.values())
        self.parts.update(parts)
        line = [lacking[key] for key in turns.line if key in lacking]
        for bid in line:
            if bid.key not in turns.resting:
                self._seat(bid, may_wait=True)
        self.fill([bid for bid in bids if bid.key not in parts and self._lack(bid) <= 0])
        for bid in line:
            self._seat(bid, may_wait=False)
        self.fill(bids)

    def short_pools(self, bids: Iterable[Bid[K]]) -> set[str]:
        """Those without room for all that is bid."""
        left = dict(self.room)
        for bid in bids:
            units = max(0, bid.units - self.amounts.get(bid.key, 0))
            for pool, cost in bid.costs:
                left[pool] -= units * cost
        return {pool for pool, room in left.items() if room < 0}

    def take(self, bid: Bid[K], units: int) -> None:
        """Raises a bid towards `units`, as far as there is room."""
        had = self.amounts.setdefault(bid.key, 0)
        more = min(units, bid.units) - had
        if more > 0:
            for pool, cost in bid.costs:
                more = min(more, self.room[pool] // cost)
            for pool, cost in bid.costs:
                self.room[pool] -= more * cost
            self.amounts[bid.key] = had + more

    def fill(self, bids: Sequence[Bid[K]]) -> None:
        """Raises whoever is lowest, until nobody wants a unit that fits."""
        room, amounts = self.room, self.amounts
        slopes = self._slopes(bids)
        heap = [(amounts.setdefault(bid.key, 0) * bid.step, i) for i, bid in enumerate(bids)]
        heapify(heap)
        while heap:
            index = heap[0][1]
            bid = bids[index]
            had = amounts[bid.key]
            most = units = bid.units - had
            for pool, cost in bid.costs:
                fit = room[pool] // cost
                if fit < most:
                    most = fit
                # A stride that all the others could match saves going unit by unit.
                rivals = slopes[pool] * bid.step / cost
                stride = int(fit / rivals) if rivals > 1 else fit
                if stride < units:
                    units = stride
            if most > 0:
                units = min(units, most) or 1
                amounts[bid.key] = had + units
                for pool, cost in bid.costs:
                    room[pool] -= units * cost
            if units < most:
                heapreplace(heap, ((had + units) * bid.step, index))
            else:
                heappop(heap)
                for pool, cost in bid.costs:
                    slopes[pool] -= cost / bid.step

    def _slopes(self, bids: Iterable[Bid[K]]) -> dict[str, float]:
        """How fast each pool empties as all the bids rise together."""
        slopes = dict.fromkeys(self.room, 0.0)
        for bid in bids:
            for pool, cost in bid.costs:
                slopes[pool] += cost / bid.step
        return slopes

    def _lack(self, bid: Bid[K]) -> int:
        return min(bid.lump, bid.units) - self.amounts[bid.key]

    def _seat(self, bid: Bid[K], *, may_wait: bool) -> None:
        """Gives a bid its first lump, or nothing."""
        units = self._lack(bid)
        if units <= 0:
            return
        payments = []
        for name, cost in bid.costs:
            pool, price = self._pools[name], units * cost
            # If it has to wait for slow requests anyway, the room that is free need not idle.
            waits = may_wait and price > pool.limit - pool.pinned
            later = min(price, self._draining[name]) if waits else 0
            if price - later > self.room[name]:
                return
            payments.append((name, price - later, later))
        for name, now, later in payments:
            self.room[name] -= now
            self._draining[name] -= later
        self.amounts[bid.key] += units

    def _find_parts(self, bids: Sequence[Bid[K]], lacking: Iterable[Bid[K]]) -> dict[K, float]:
        # Overhang passes, so it does not change what anyone deserves.
        room = {name: free + self._draining[name] for name, free in self.room.items()}
        slopes = self._slopes(bids)
        doubtful = [
            bid
            for bid in lacking
            if any(bid.lump * bid.step * slopes[pool] > room[pool] for pool, _ in bid.costs)
        ]
        if not doubtful:
            return {}
        fine = Table[K]({name: Pool(free * SLICES) for name, free in room.items()})
        fine.amounts = {bid.key: self.amounts[bid.key] * SLICES for bid in bids}
        fine.fill([replace(bid, units=bid.units * SLICES) for bid in bids])
        parts = {
            bid.key: max(1, fine.amounts[bid.key]) / (min(bid.lump, bid.units) * SLICES)
            for bid in doubtful
        }
        return {key: part for key, part in parts.items() if part < 1}
