"""Gathers the proxies' demand into lanes, and holds its recent peaks."""

from collections import defaultdict
from collections.abc import Container, Iterable, Mapping
from typing import NamedTuple

from fairkeel.allocation.messages import Report, Want

# A peak is held for one to two of these. Much longer, and grants could not follow a shift in 1 s.
WINDOW_S = 0.25

NOTHING = Want(0, 0)


class LaneKey(NamedTuple):
    policy: str
    level: str
    backend: str | None  # None for all those without budgets, which only seats limit


Cells = dict[str, Want]  # by proxy


class Lane:
    """Requests that need the same seats and the same budgets."""

    def __init__(self, cells: Cells, widths: Mapping[str, int]) -> None:
        self.cells = cells
        self.want = requests, seats = total(cells.values())
        width = max(1, seats // max(requests, 1))
        self.lumps = {key: min(each, cells[key][1]) for key, each in widths.items() if key in cells}
        # If all are equally wide, seats are of use only in multiples of that.
        self.is_even = max(self.lumps.values(), default=1) <= width and all(
            s == r * width for r, s in cells.values()
        )
        self.grain = width if self.is_even else 1
        if not self.is_even:
            # While a wide request runs, none may be waiting to say how wide the next will be.
            for key, (r, s) in cells.items():
                if s >= 2 * r > 0:
                    self.lumps[key] = max(self.lumps.get(key, 1), s // r)
        self.lump = max(self.grain, *self.lumps.values(), 1)


def total(wants: Iterable[Want]) -> Want:
    return Want(*map(sum, zip(NOTHING, *wants, strict=True)))


def seats_for(want: Want, requests: int, lump: int) -> int:
    """The seats that so many of the requests need. Open streams need none, and already run."""
    seated = min(want.requests, want.seats)
    requests -= want.requests - seated
    return max(lump, -(-requests * want.seats // seated)) if requests > 0 and seated else 0


def requests_for(want: Want, seats: int) -> int:
    if seats >= want.seats:
        return want.requests
    seated = min(want.requests, want.seats)
    # Seats come in lumps that are enough for any one waiter, whatever the average says.
    return want.requests - seated + min(seated, seats, max(1, seats * seated // want.seats))


class Demand:
    def __init__(self) -> None:
        self.lanes: dict[LaneKey, Lane] = {}
        self.sample: dict[tuple[str, str, str], Want] = {}  # the newest, by policy, level, backend
        self._peaks: dict[LaneKey, Cells] = {}  # of this window and the last
        self._newer: dict[LaneKey, Cells] = {}  # of this window
        self._window_at = 0.0

    def forget(self) -> None:
        self._peaks, self._newer = {}, {}

    def read(self, now: float, reports: Mapping[str, Report], budgeted: Container[str]) -> None:
        if now - self._window_at >= WINDOW_S:
            self._peaks, self._newer, self._window_at = self._newer, {}, now
        levels: dict[tuple[str, str], dict[str, Cells]] = defaultdict(lambda: defaultdict(dict))
        widths: dict[tuple[str, str], dict[str, int]] = defaultdict(dict)
        for proxy, report in reports.items():
            for name, policy in report.policies.items():
                for level_name, level in policy.levels.items():
                    columns = levels[name, level_name]
                    for backend, want in level.want.items():
                        columns[backend][proxy] = want
                    if level.width > 1:
                        widths[name, level_name][proxy] = level.width

        self.sample = {}
        for (name, level_name), columns in levels.items():
            others = defaultdict(list)
            for backend, cells in columns.items():
                self.sample[name, level_name, backend] = total(cells.values())
                if backend in budgeted:
                    self._hold(LaneKey(name, level_name, backend), cells)
                else:
                    for proxy, want in cells.items():
                        others[proxy].append(want)
            cells = {proxy: total(wants) for proxy, wants in others.items()}
            self._hold(LaneKey(name, level_name, None), cells)

        # A fixed order, so that ties fall the same way at every step.
        keys = sorted(self._peaks, key=lambda key: (key.policy, key.level, key.backend or ""))
        self.lanes = {key: Lane(self._peaks[key], widths[key[:2]]) for key in keys}

    def _hold(self, key: LaneKey, cells: Cells) -> None:
        for window in (self._newer, self._peaks):
            held = window.get(key, {})
            cells = {
                proxy: want for proxy, want in cells.items() if want > held.get(proxy, NOTHING)
            }
            if cells:
                window[key] = held | cells
