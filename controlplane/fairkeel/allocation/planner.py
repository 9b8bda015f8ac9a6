"""Turns terms and demand into targets: the grants that would hold if hand-overs took no time.

Budgets and seats are first divided for the fleet as a whole. Then each lane's part is dealt to
the proxies, and last, what nobody needs is handed out as spare.
"""

from collections import defaultdict
from collections.abc import Iterable
from statistics import median_low

from fairkeel.allocation.accounts import ProxyAccount
from fairkeel.allocation.bursts import burst_of
from fairkeel.allocation.columns import Column, plus, transpose
from fairkeel.allocation.dealer import Dealer
from fairkeel.allocation.demand import LaneKey, requests_for
from fairkeel.allocation.division import Division, Lines
from fairkeel.allocation.shapes import shape
from fairkeel.allocation.split import portion
from fairkeel.allocation.targets import Situation, Targets
from fairkeel.allocation.terms import Policy

Needs = dict[str, Column]  # by level or backend


class Planner:
    """Remembers whose turn it is, and who has the remainders."""

    def __init__(self) -> None:
        self._lines = Lines()
        self._dealers: dict[LaneKey, Dealer] = {}
        self._proxies: list[str] = []
        self._seats: dict[str, int] = {}
        self._last: tuple[Situation, Division] | None = None

    def plan(self, situation: Situation) -> Targets:
        terms, accounts = situation.terms, situation.proxies.values()
        self._seats = {
            name: seats
            for name, policy in terms.policies.items()
            if (seats := self._count_seats(name, policy, accounts)) is not None
        }
        division = Division(situation, self._seats, self._lines)
        self._last = situation, division
        level_needs, needs = self._deal(situation, division)

        before = transpose([account.granted for account in accounts], needs, 0)
        totals = division.budgets.add_spare(
            division.units,
            before={name: sum(column) for name, column in before.items()},
            bare={name: column.count(0) for name, column in needs.items()},
        )
        seated = {
            key: requests_for(situation.lanes[key].want, seats)
            for key, seats in division.seats.items()
        }
        return Targets(
            seats=self._seats,
            policies={
                name: shape(name, seating, level_needs[name], accounts)
                for name, seating in division.seatings.items()
            },
            backends={name: portion(totals[name], needs[name], before[name]) for name in needs},
            consumers={
                key.name: units for key, units in division.units.items() if key.kind == "consumer"
            },
            allowed=seated | division.requests,
        )

    def pass_time(self, elapsed: float) -> None:
        """Moves the lines on, by what has been granted of the last plan."""
        assert self._last, "nothing has been planned"
        (situation, division), lines = self._last, self._lines
        served, accounts = set(), list(situation.proxies.values())
        for key, dealer in self._dealers.items():
            if dealer.pass_time(elapsed, accounts):
                served.add(key)
                lines.lanes.serve(key, elapsed, division.lane_parts.get(key, 1))
            else:
                lines.lanes.wait(key, elapsed)

        for name, seating in division.seatings.items():
            for level, lanes in seating.lanes.items():
                if served.isdisjoint(lanes):
                    lines.levels[name].wait(level, elapsed, in_vain=seating.is_hopeless(level))
                else:
                    lines.levels[name].serve(level, elapsed, seating.level_parts.get(level, 1))

        backends = {key.backend for key in served} | situation.proxy_overhang.excess.keys()
        for claimant in list(lines.claims.line):
            if claimant.kind == "consumer":
                # Only its word shows that it saw the grant, since it asks but once a second.
                report = situation.consumers[claimant.name].report
                is_served = bool(report and report.use)
            else:
                is_served = claimant.name in backends
            if is_served:
                lines.claims.serve(claimant, elapsed, division.budgets.parts.get(claimant, 1))
            else:
                lines.claims.wait(claimant, elapsed, in_vain=division.budgets.is_hopeless(claimant))

    def _count_seats(
        self, name: str, policy: Policy, accounts: Iterable[ProxyAccount]
    ) -> int | None:
        if policy.seats_per_endpoint is None:
            return policy.seats
        reports = [account.report.policies.get(name) for account in accounts]
        # A proxy that sees no endpoint sends nothing, so it has no say.
        views = [report.capacity for report in reports if report and report.capacity]
        if not views:
            # Until a proxy has counted, no grant names the policy, since 0 would refuse requests.
            return 0 if any(report and report.capacity == 0 for report in reports) else None
        # The last count breaks a tie, so that one odd view of two changes nothing.
        if len(views) % 2 == 0 and self._seats.get(name):
            views.append(self._seats[name])
        return median_low(views)

    def _deal(self, situation: Situation, division: Division) -> tuple[dict[str, Needs], Needs]:
        """What each proxy needs: seats by policy and level, and requests by backend."""
        self._renew_dealers(situation)
        nothing = [0] * len(situation.proxies)
        policies: Needs = defaultdict(lambda: nothing)
        levels: dict[tuple[str, str], Column] = defaultdict(lambda: nothing)
        backends: Needs = {}
        for key, dealer in self._dealers.items():
            policy, level, backend = key
            seats = division.seats.get(key)
            load = backends.get(backend or "", nothing) if seats is None else policies[policy]
            # Seats alone keep to peaks: they are there to spare quiet flows a wait.
            burst = 0 if backend is None else burst_of(situation.terms.level(policy, level))
            dealer.deal(situation.lanes[key], division.requests.get(key), seats, load, burst)
            if backend is not None:
                others = backends.get(backend)
                backends[backend] = plus(others, dealer.requests) if others else dealer.requests
            if seats:
                policies[policy] = plus(load, dealer.seats)
                levels[policy, level] = plus(levels[policy, level], dealer.seats)
        level_needs = {
            name: {level: levels[name, level] for level in seating.levels}
            for name, seating in division.seatings.items()
        }
        return level_needs, {name: backends.get(name, nothing) for name in situation.terms.backends}

    def _renew_dealers(self, situation: Situation) -> None:
        proxies = list(situation.proxies)
        if proxies != self._proxies:
            places = {name: at for at, name in enumerate(self._proxies)}
            for dealer in self._dealers.values():
                dealer.move([places.get(name) for name in proxies])
            self._proxies = proxies
        self._dealers = {
            key: self._dealers.get(key) or Dealer(key, len(proxies)) for key in situation.lanes
        }
