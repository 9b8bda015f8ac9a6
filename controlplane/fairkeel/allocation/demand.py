"""Gathers the proxies' demand into lanes, and holds its recent peaks."""

from collections import defaultdict
from collections.abc import Container, Sequence
from typing import NamedTuple

from fairkeel.allocation.columns import Column, greatest, plus, transpose
from fairkeel.allocation.messages import LevelReport, Report, Want

# A peak is held for one to two of these. Much longer, and grants could not follow a shift in 1 s.
WINDOW_S = 0.25

IDLE = LevelReport()

Sample = dict[tuple[str, str, str], Want]  # the fleet's, by policy, level and backend


class LaneKey(NamedTuple):
    policy: str
    level: str
    backend: str | None  # None for all those without budgets, which only seats limit


class Wants(NamedTuple):
    requests: Column
    seats: Column


class Lane:
    """Requests that need the same seats and the same budgets."""

    def __init__(self, wants: Wants, widths: Column | None) -> None:
        self.requests, self.seats = requests, seats = wants
        self.want = Want(sum(requests), sum(seats))
        width = max(1, self.want.seats // max(self.want.requests, 1))
        # If all are equally wide, seats are of use only in multiples of that.
        is_even = seats == (requests if width == 1 else [each * width for each in requests])
        self.lumps: Column | None = None  # or else the fewest seats that are of use to each proxy
        self.grain = self.lump = width
        if not is_even or (widths and max(map(min, widths, seats)) > width):
            # While a wide request runs, none may be waiting to say how wide the next will be.
            self.lumps = [
                min(s, max(widest, s // (r or 1)))
                for r, s, widest in zip(requests, seats, widths or [1] * len(seats), strict=True)
            ]
            self.grain, self.lump = 1, max(1, *self.lumps)


def seats_for(want: tuple[int, int], requests: int, lump: int) -> int:
    """The seats that so many of the requests need. Open streams need none, and already run."""
    seated = min(want)
    requests -= want[0] - seated
    return max(lump, -(-requests * want[1] // seated)) if requests > 0 and seated else 0


def requests_for(want: tuple[int, int], seats: int) -> int:
    if seats >= want[1]:
        return want[0]
    seated = min(want)
    # Seats come in lumps that are enough for any one waiter, whatever the average says.
    return want[0] - seated + min(seated, seats, seats * seated // want[1] or 1)


class Demand:
    """Holds columns, so it must be replaced when the proxies change."""

    def __init__(self, now: float) -> None:
        self._peaks: dict[LaneKey, Wants] = {}  # of this window and the last
        self._newer: dict[LaneKey, Wants] = {}  # of this window
        self._window_at = now

    def read(
        self, now: float, reports: Sequence[Report], budgeted: Container[str]
    ) -> tuple[dict[LaneKey, Lane], Sample]:
        if now - self._window_at >= WINDOW_S:
            self._peaks, self._newer, self._window_at = self._newer, {}, now
        levels: dict[tuple[str, str], list[LevelReport]] = defaultdict(
            lambda: [IDLE] * len(reports)
        )
        for index, report in enumerate(reports):
            for name, policy in report.policies.items():
                for level_name, level in policy.levels.items():
                    if level.want:
                        levels[name, level_name][index] = level

        sample: Sample = {}
        fresh: dict[LaneKey, Wants] = {}
        widths: dict[tuple[str, str], Column] = {}
        for (name, level_name), parts in levels.items():
            if max(column := [part.width for part in parts]) > 1:
                widths[name, level_name] = column
            rows = [part.want for part in parts]
            for backend, cells in transpose(rows, set[str]().union(*rows), Want(0, 0)).items():
                requests, seats = [cell[0] for cell in cells], [cell[1] for cell in cells]
                sample[name, level_name, backend] = total = Want(sum(requests), sum(seats))
                key = LaneKey(name, level_name, backend if backend in budgeted else None)
                if others := fresh.get(key):
                    requests, seats = plus(requests, others.requests), plus(seats, others.seats)
                if total.requests:
                    fresh[key] = Wants(requests, seats)
        for window in (self._newer, self._peaks):
            window.update({key: _peak(wants, window.get(key)) for key, wants in fresh.items()})

        # A fixed order, so that ties fall the same way at every step.
        keys = sorted(self._peaks, key=lambda key: (key.policy, key.level, key.backend or ""))
        return {key: Lane(self._peaks[key], widths.get(key[:2])) for key in keys}, sample


def _peak(new: Wants, old: Wants | None) -> Wants:
    if old is None:
        return new
    requests = greatest(new.requests, old.requests)
    is_narrow = new.seats == new.requests and old.seats == old.requests
    return Wants(requests, requests if is_narrow else greatest(new.seats, old.seats))
