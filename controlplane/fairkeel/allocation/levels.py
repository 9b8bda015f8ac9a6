"""Divides a policy's seats among its levels over the whole fleet, as a single proxy would."""

from collections.abc import Mapping
from math import gcd

from fairkeel.allocation.demand import Lane, LaneKey
from fairkeel.allocation.orders import priority
from fairkeel.allocation.overhang import Excess
from fairkeel.allocation.table import Bid, Pool, Table
from fairkeel.allocation.turns import Turns
from fairkeel.model.config import Level
from fairkeel.model.seats import divide

SEATS = "seats"


class Seating:
    """One step's view of a policy that has seats."""

    def __init__(
        self,
        seats: int,
        levels: Mapping[str, Level],
        lanes: Mapping[LaneKey, Lane],
        excess: Excess[int],
        over_most: Mapping[str, int],
    ) -> None:
        self.seats, self.levels, self.excess = seats, levels, excess
        self.limits = divide(seats, levels)
        self.mosts = {
            name: max(0, limits.most - over_most.get(name, 0))
            for name, limits in self.limits.items()
            if limits.most is not None
        }
        self.lanes: dict[str, dict[LaneKey, Lane]] = {}  # by level
        for key, lane in lanes.items():
            self.lanes.setdefault(key.level, {})[key] = lane
        self.level_parts: dict[str, float] = {}
        self.lane_parts: dict[LaneKey, float] = {}

    def divide(
        self, asked: Mapping[LaneKey, int], level_turns: Turns[str], lane_turns: Turns[LaneKey]
    ) -> dict[LaneKey, int]:
        """From the seats that each lane could use to those that it gets."""
        by_level = {name: sum(asked[key] for key in lanes) for name, lanes in self.lanes.items()}
        amounts = {}
        for name, seats in self._among_levels(by_level, level_turns).items():
            lanes = self.lanes[name]
            if seats >= by_level[name]:
                amounts.update({key: asked[key] for key in lanes})
                continue
            table = Table[LaneKey]({SEATS: Pool(seats)})
            bids = []
            for key, lane in lanes.items():
                grain = lane.grain
                bids.append(
                    Bid(key, asked[key] // grain, [(SEATS, grain)], grain, 0, lane.lump // grain)
                )
            table.serve(bids, lane_turns)
            self.lane_parts.update(table.parts)
            amounts.update({key: table.amounts[key] * lane.grain for key, lane in lanes.items()})
        return amounts

    def is_hopeless(self, level: str) -> bool:
        return self.excess.thwarts(self._lump(level), self.seats)

    def _lump(self, level: str) -> int:
        return max(lane.lump for lane in self.lanes[level].values())

    def _among_levels(self, asked: Mapping[str, int], turns: Turns[str]) -> dict[str, int]:
        bids = []
        for name, seats in asked.items():
            level, limits = self.levels[name], self.limits[name]
            if not level.exempt:
                most = seats if limits.most is None or seats <= limits.most else self.mosts[name]
                step = 1 / max(limits.nominal, 1)
                bids.append(Bid(name, most, [(SEATS, 1)], step, level.priority, self._lump(name)))
        # Where all that is asked for fits, the slow requests are a part of it.
        idle = sum(max(0, each.reserved - asked.get(name, 0)) for name, each in self.limits.items())
        excess = self.excess if sum(asked.values()) + idle > self.seats else Excess[int]()
        table = Table[str]({SEATS: Pool(self.seats, excess.over, excess.pinned)})

        for tier in priority([bid.up_to(self.limits[bid.key].reserved) for bid in bids]):
            table.serve(tier, turns)
        # Exempt requests push the others back, but only out of what is not reserved.
        table.room[SEATS] = max(0, table.room[SEATS] - idle)
        for name, seats in asked.items():
            if self.levels[name].exempt:
                table.take(Bid(name, seats, [(SEATS, 1)], 1), seats)
        owners = [bid.up_to(self.limits[bid.key].nominal) for bid in bids]
        for tier in priority(owners) + priority(bids):
            table.serve(tier, turns)
        self.level_parts.update(table.parts)
        self._round_to_widths(table, sorted(bids, key=lambda bid: bid.priority))
        return table.amounts

    def _round_to_widths(self, table: Table[str], bids: list[Bid[str]]) -> None:
        """Pools the seats that are too few for one more of a level's requests."""
        grains = {
            bid.key: gcd(*(lane.grain for lane in self.lanes[bid.key].values())) for bid in bids
        }
        for name, grain in grains.items():
            had = table.amounts[name]
            table.amounts[name] = max(had - had % grain, min(had, self.limits[name].reserved))
            table.room[SEATS] += had - table.amounts[name]
        for bid in bids:
            most = min(bid.units, table.amounts[bid.key] + table.room[SEATS])
            table.take(bid, most - most % grains[bid.key])
