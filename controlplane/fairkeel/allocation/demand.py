"""Gathers the proxies' demand into lanes, and remembers how it has lately varied."""

from collections import defaultdict, deque
from collections.abc import Container, Sequence
from functools import reduce
from typing import NamedTuple

from fairkeel.allocation.columns import Column, greatest, plus, transpose
from fairkeel.allocation.messages import LevelReport, Report, Want

# Much longer, and grants could not follow a shift in 1 s.
WINDOW_S = 0.45
MOST_SAMPLES = 10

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
    """Requests that need the same seats and the same budgets. It wants its recent peaks."""

    def __init__(self, samples: Sequence[Wants], widths: Column | None) -> None:
        self.history = [each.requests for each in samples]  # the latest last
        self.requests = self.seats = requests = seats = reduce(greatest, self.history)
        if any(each.seats != each.requests for each in samples):
            self.seats = seats = reduce(greatest, [each.seats for each in samples])
        self.askers = len(requests) - requests.count(0)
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

    def __init__(self) -> None:
        self._samples = deque[tuple[float, dict[LaneKey, Wants]]](maxlen=MOST_SAMPLES)

    def read(
        self, now: float, reports: Sequence[Report], budgeted: Container[str]
    ) -> tuple[dict[LaneKey, Lane], Sample]:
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
        self._samples.append((now, fresh))
        recent = [lanes for at, lanes in self._samples if now - at < WINDOW_S]

        # A fixed order, so that ties fall the same way at every step.
        keys = sorted(set[LaneKey]().union(*recent), key=lambda key: (*key[:2], key.backend or ""))
        nothing = Wants([0] * len(reports), [0] * len(reports))
        return {
            key: Lane([lanes.get(key, nothing) for lanes in recent], widths.get(key[:2]))
            for key in keys
        }, sample
