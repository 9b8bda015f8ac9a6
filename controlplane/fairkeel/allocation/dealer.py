"""Deals a lane's seats and requests to the proxies together, so that each can use what it gets."""

from collections.abc import Sequence
from itertools import compress

from fairkeel.allocation.accounts import ProxyAccount
from fairkeel.allocation.bursts import split_lasting
from fairkeel.allocation.columns import Column
from fairkeel.allocation.demand import Lane, LaneKey, requests_for, seats_for
from fairkeel.allocation.split import max_min
from fairkeel.allocation.turns import TURN_S


class Dealer:
    """Lasts as long as its lane has demand. A proxy goes by its place in the columns."""

    def __init__(self, key: LaneKey, count: int) -> None:
        self.requests = self.seats = self._nothing = [0] * count
        self._key = key
        # Only when there is not a lump for everyone:
        self._line: list[int] = []
        self._shortfall = 0
        self._turn_s = 0.0

    def move(self, places: Sequence[int | None]) -> None:
        """Follows a change of the proxies, given the former place of each, if it had one."""
        self.requests = [0 if at is None else self.requests[at] for at in places]
        self.seats = [0 if at is None else self.seats[at] for at in places]
        self._nothing = [0] * len(places)
        moved = {old: new for new, old in enumerate(places)}
        self._line = [moved[at] for at in self._line if at in moved]

    def deal(
        self, lane: Lane, requests: int | None, seats: int | None, load: Column, burst: int
    ) -> None:
        """None is no limit. Remainders that nobody has yet go to those with the least `load`."""
        self._shortfall = 0
        requests = lane.want.requests if requests is None else requests
        if seats is None or lane.lumps is None:
            total = requests if seats is None else min(requests, seats // lane.grain)
            if burst and lane.askers <= total < lane.want.requests:
                self.requests = split_lasting(lane, total, burst, self.requests, load)
            else:
                self.requests = self._split(lane, total, lane.requests, None, self.requests, load)
            self.seats = self._nothing if seats is None else self.requests
            if lane.grain > 1:
                self.seats = [each * lane.grain for each in self.seats]
            return

        wants = list(zip(lane.requests, lane.seats, strict=True))
        self.seats = self._split(lane, seats, lane.seats, lane.lumps, self.seats, load)
        usable = list(map(requests_for, wants, self.seats))
        self.requests = self._split(lane, requests, usable, None, self.requests, load)
        if self.requests != usable:
            self.seats = list(
                map(min, self.seats, map(seats_for, wants, self.requests, lane.lumps))
            )

    def pass_time(self, elapsed: float, accounts: Sequence[ProxyAccount]) -> bool:
        """Says whether any proxy has been granted its part. Only then does a turn run."""
        dealt = compress(range(len(accounts)), self.requests)
        if not any(self._is_served(at, accounts[at]) for at in dealt):
            return False
        self._turn_s += elapsed if self._shortfall else 0.0
        if self._turn_s >= TURN_S:
            # No more give way than must, since every move idles capacity.
            served = [at for at in self._line if self._is_served(at, accounts[at])]
            leaving = dict.fromkeys(served[: self._shortfall])
            self._line = [at for at in self._line if at not in leaving] + list(leaving)
            self._turn_s = 0.0
        return True

    def _is_served(self, at: int, account: ProxyAccount) -> bool:
        policy, level, backend = self._key
        granted = account.granted
        return (
            self.requests[at] > 0
            and (backend is None or granted.get(backend, 0) > 0)
            and min(granted.get((policy,), 0), granted.get((policy, level), 0)) >= self.seats[at]
        )

    def _split(
        self,
        lane: Lane,
        total: int,
        wants: Column,
        lumps: Column | None,
        before: Column,
        load: Column,
    ) -> Column:
        needed = sum(lumps) if lumps else len(wants) - wants.count(0)
        if needed <= total:
            return max_min(total, wants, lumps, before, load)

        asking = lane.requests
        self._line = [at for at in self._line if asking[at]]
        if len(self._line) < lane.askers:
            newcomers = set(compress(range(len(asking)), asking)).difference(self._line)
            self._line += sorted(newcomers, key=lambda at: (not before[at], load[at], at))
        left, floors = total, self._nothing.copy()
        for at in self._line:
            if not left:
                break
            lump = lumps[at] if lumps else min(wants[at], 1)
            if lump <= left:
                floors[at] = lump
                left -= lump
        self._shortfall += needed - (total - left)
        if not left:
            return floors
        chosen = [floor and want for floor, want in zip(floors, wants, strict=True)]
        return max_min(total, chosen, floors, before, load)
