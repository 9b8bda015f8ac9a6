"""Deals a lane's seats and requests to the proxies together, so that each can use what it gets."""

from collections.abc import Mapping

from fairkeel.allocation.accounts import ProxyAccount
from fairkeel.allocation.demand import Lane, LaneKey, requests_for, seats_for
from fairkeel.allocation.split import max_min
from fairkeel.allocation.turns import TURN_S


class Dealer:
    """Lasts as long as its lane has demand."""

    def __init__(self, key: LaneKey) -> None:
        self.requests: dict[str, int] = {}  # by proxy; of no meaning where no budget applies
        self.seats: dict[str, int] = {}  # by proxy; empty where no seats apply
        self._key = key
        # Only when there is not a lump for everyone:
        self._line: list[str] = []
        self._shortfall = 0
        self._turn_s = 0.0

    def deal(
        self, lane: Lane, requests: int | None, seats: int | None, load: Mapping[str, int]
    ) -> None:
        """None is no limit. Remainders that nobody has yet go to those with the least `load`."""
        cells, grain = lane.cells, lane.grain
        self._shortfall = 0
        if seats is None or lane.is_even:
            total = lane.want.requests if requests is None else requests
            total = total if seats is None else min(total, seats // grain)
            wants = {proxy: want[0] for proxy, want in cells.items()}
            self.requests = self._split(lane, total, wants, {}, self.requests, load)
            self.seats = {} if seats is None else self.requests
            if grain > 1:
                self.seats = {proxy: each * grain for proxy, each in self.seats.items()}
            return

        wants = {proxy: want[1] for proxy, want in cells.items() if want[1]}
        self.seats = self._split(lane, seats, wants, lane.lumps, self.seats, load)
        if requests is None:
            self.requests = {}
            return
        wants = {
            proxy: usable
            for proxy, want in cells.items()
            if (usable := requests_for(want, self.seats.get(proxy, 0)))
        }
        self.requests = self._split(lane, requests, wants, {}, self.requests, load)
        self.seats = {
            proxy: min(self.seats[proxy], seats_for(cells[proxy], each, lane.lumps.get(proxy, 1)))
            for proxy, each in self.requests.items()
            if proxy in self.seats
        }

    def pass_time(self, elapsed: float, accounts: Mapping[str, ProxyAccount]) -> bool:
        """Says whether any proxy has been granted its part. Only then does a turn run."""
        dealt = self.requests or self.seats
        if not any(self._is_served(proxy, accounts) for proxy in dealt):
            return False
        self._turn_s += elapsed if self._shortfall else 0.0
        if self._turn_s >= TURN_S:
            # No more give way than must, since every move idles capacity.
            served = [it for it in self._line if it in dealt and self._is_served(it, accounts)]
            leaving = dict.fromkeys(served[: self._shortfall])
            self._line = [proxy for proxy in self._line if proxy not in leaving] + list(leaving)
            self._turn_s = 0.0
        return True

    def _is_served(self, proxy: str, accounts: Mapping[str, ProxyAccount]) -> bool:
        policy, level, backend = self._key
        granted, seats = accounts[proxy].granted, self.seats.get(proxy, 0)
        return (backend is None or granted.get(backend, 0) > 0) and (
            not seats or min(granted.get((policy,), 0), granted.get((policy, level), 0)) >= seats
        )

    def _split(
        self,
        lane: Lane,
        total: int,
        wants: dict[str, int],
        lumps: Mapping[str, int],
        before: Mapping[str, int],
        load: Mapping[str, int],
    ) -> dict[str, int]:
        lumps = {proxy: lump for proxy, lump in lumps.items() if lump > 1}
        needed = len(wants) + sum(lumps.values()) - len(lumps)
        if needed <= total:
            return max_min(total, wants, lumps, before, load)

        self._line = [proxy for proxy in self._line if proxy in lane.cells]
        if len(self._line) < len(lane.cells):
            newcomers = lane.cells.keys() - set(self._line)
            self._line += sorted(newcomers, key=lambda it: (it not in before, load[it], it))
        left, chosen = total, {}
        for proxy in self._line:
            if not left:
                break
            if proxy in wants and lumps.get(proxy, 1) <= left:
                chosen[proxy] = wants[proxy]
                left -= lumps.get(proxy, 1)
        self._shortfall += needed - (total - left)
        floors = {proxy: lump for proxy, lump in lumps.items() if proxy in chosen}
        return max_min(total, chosen, floors, before, load)
