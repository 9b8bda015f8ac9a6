"""Splits a contended backend's requests among the proxies so that bursts queue.

A burst is over by the time that a grant could come for it, and the grant would then idle until it
was taken back. So lasting demand is served first, then the latest, and last the recent peaks.
"""

from fairkeel.allocation.columns import Column, beyond, greatest, plus
from fairkeel.allocation.demand import Lane
from fairkeel.allocation.split import max_min
from fairkeel.model.config import Level

LONGEST_BURST = 8  # requests; any more are a backlog, however new
PATIENCE_S = 5.0
# With so many requests for each proxy that asks, it is a small loss if one of them idles.
AMPLE = 8


def burst_of(level: Level) -> int:
    """How many requests can be left to queue with no fear that they are refused."""
    if level.queue_timeout_s < PATIENCE_S:
        return 0
    return min(LONGEST_BURST, level.queue_length // 2, level.max_waiters // 2)


def split_lasting(lane: Lane, total: int, burst: int, before: Column, load: Column) -> Column:
    """`total` is less than the lane wants, but enough for one at each proxy that asks."""
    peaks, latest = lane.requests, lane.history[-1]
    if total >= AMPLE * lane.askers:
        latest = [now or (peak and 1) for now, peak in zip(latest, peaks, strict=True)]
    # Demand that has not varied counts in full, and a grant is kept for as long as it is used.
    count = len(lane.history)
    steady = [
        now if now < had or seen.count(now) == count else had
        for now, had, seen in zip(latest, before, zip(*lane.history, strict=True), strict=True)
    ]
    lasting = greatest(steady, [now - burst if now > burst else now and 1 for now in latest])
    if sum(lasting) >= total:
        return max_min(total, lasting, None, before, load)
    met, wanted = (lasting, latest) if sum(latest) >= total else (latest, peaks)
    rest = max_min(total - sum(met), beyond(wanted, met), None, beyond(before, met), load)
    return plus(met, rest)
