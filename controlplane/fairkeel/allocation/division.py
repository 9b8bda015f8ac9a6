"""Settles budgets and seats together, for the fleet as a whole.

A lane gets only the seats that it has budget for, and only the budget that it has seats for.
"""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field

from fairkeel.allocation.budgets import Budgets, Claimant
from fairkeel.allocation.demand import Lane, LaneKey, requests_for, seats_for
from fairkeel.allocation.levels import Seating
from fairkeel.allocation.orders import priority
from fairkeel.allocation.overhang import Overhang
from fairkeel.allocation.settle import settle
from fairkeel.allocation.table import Bid, Pool, Table
from fairkeel.allocation.targets import Situation
from fairkeel.allocation.turns import Turns

Asker = LaneKey | Claimant  # a lane with budgets, or a consumer

REQUESTS = "requests"


@dataclass
class Lines:
    claims: Turns[Claimant] = field(default_factory=Turns)
    levels: dict[str, Turns[str]] = field(default_factory=dict)  # by policy
    lanes: Turns[LaneKey] = field(default_factory=Turns)


class Division:
    """One step's result. It brings the lines' members up to date, but moves nobody."""

    def __init__(self, situation: Situation, seats: Mapping[str, int], lines: Lines) -> None:
        self._situation, self._lines = situation, lines
        self.seatings = _seatings(situation, seats)
        self.seats: dict[LaneKey, int] = {}  # of the lanes that need any
        self.lane_parts: dict[LaneKey, float] = {}

        terms = situation.terms
        claims = {Claimant("backend", name): claim for name, claim in terms.backends.items()}
        asked: dict[Asker, int] = {}
        self._lanes_of: dict[Claimant, list[LaneKey]] = defaultdict(list)
        for key, lane in situation.lanes.items():
            if key.backend is not None:
                asked[key] = lane.want.requests
                self._lanes_of[Claimant("backend", key.backend)].append(key)
        for name, account in situation.consumers.items():
            if account.report:
                claims[Claimant("consumer", name)] = account.report.claim
                asked[Claimant("consumer", name)] = account.report.demand
        overhangs = situation.proxy_overhang, situation.consumer_overhang
        self.budgets = Budgets(terms.budgets, claims, *overhangs, lines.claims)

        lines.claims.enrol({key: units for key, units in self._add_up(asked).items() if units})
        lines.lanes.enrol(situation.lanes)
        lines.levels = {name: lines.levels.get(name) or Turns() for name in seats}
        for name, turns in lines.levels.items():
            turns.enrol(self.seatings[name].lanes)

        amounts = settle(self._through_budgets, self._through_seats, asked)
        self.units = self._add_up(amounts)
        self.requests = {key: amounts[key] for key in situation.lanes if key in amounts}

    def _add_up(self, units: Mapping[Asker, int]) -> dict[Claimant, int]:
        totals = {name: sum([units[key] for key in keys]) for name, keys in self._lanes_of.items()}
        return totals | {key: each for key, each in units.items() if isinstance(key, Claimant)}

    def _through_budgets(self, asked: dict[Asker, int]) -> dict[Asker, int]:
        wanted = self._add_up(asked)
        offered = dict(asked)
        for claimant, units in self.budgets.divide(wanted).items():
            if claimant.kind == "consumer":
                offered[claimant] = units
            elif units < wanted[claimant]:
                lanes = {key: asked[key] for key in self._lanes_of[claimant]}
                offered.update(self._among_lanes(units, lanes).items())
        return offered

    def _among_lanes(self, units: int, asked: Mapping[LaneKey, int]) -> dict[LaneKey, int]:
        """A scarce backend serves its levels in the order in which they get seats."""
        if len(asked) == 1 or not units:
            return dict.fromkeys(asked, units)
        exempt, owners, bids = [], [], []
        for key, requests in asked.items():
            level = self._situation.terms.level(key.policy, key.level)
            bid = Bid(key, requests, [(REQUESTS, 1)], 1 / max(level.shares, 1), level.priority)
            bids.append(bid)
            seating = self.seatings.get(key.policy)
            if level.exempt:
                exempt.append(bid)
            elif seating and key.level in seating.limits:
                nominal = seating.limits[key.level].nominal
                owners.append(bid.up_to(requests_for(self._situation.lanes[key].want, nominal)))
        table = Table[LaneKey]({REQUESTS: Pool(units)})
        for tier in [exempt, *priority(owners), *priority(bids)]:
            table.serve(tier, self._lines.lanes)
        self.lane_parts.update(table.parts)
        return table.amounts

    def _through_seats(self, offered: dict[Asker, int]) -> dict[Asker, int]:
        taken = dict(offered)
        for name, seating in self.seatings.items():
            asked = {
                key: seats_for(lane.want, offered.get(key, lane.want.requests), lane.lump)
                for lanes in seating.lanes.values()
                for key, lane in lanes.items()
            }
            amounts = seating.divide(asked, self._lines.levels[name], self._lines.lanes)
            self.seats.update(amounts)
            self.lane_parts.update(seating.lane_parts)
            for key, seats in amounts.items():
                if seats < asked[key] and key in offered:
                    usable = requests_for(self._situation.lanes[key].want, seats)
                    taken[key] = min(offered[key], usable)
        return taken


def _seatings(situation: Situation, seats: Mapping[str, int]) -> dict[str, Seating]:
    by_policy: dict[str, dict[LaneKey, Lane]] = defaultdict(dict)
    for key, lane in situation.lanes.items():
        by_policy[key.policy][key] = lane
    # A lone proxy enforces the policy as it stands.
    overhang = situation.proxy_overhang if len(situation.proxies) > 1 else Overhang[int]()
    seatings = {}
    for name, count in seats.items():
        levels = situation.terms.policies[name].levels
        lanes = {key: lane for key, lane in by_policy[name].items() if key.level in levels}
        over_most = {level: overhang.of((name, level)).over for level in levels}
        seatings[name] = Seating(count, levels, lanes, overhang.of((name,)), over_most)
    return seatings
