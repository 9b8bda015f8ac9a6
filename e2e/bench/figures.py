"""From the outcomes of a load to the figures that a table shows."""

import math
from statistics import mean, stdev

COLUMNS = ["Mean", "p50", "p99"]
BLOCKS = 10
STUDENT_95 = 2.262  # for BLOCKS - 1 degrees of freedom


def percentile(values, percent):
    """By nearest rank, so the result is always a value that was seen."""
    return sorted(values)[max(math.ceil(len(values) * percent / 100), 1) - 1]


def require_success(outcomes):
    failed = [outcome.status for outcome in outcomes if outcome.status != 200]
    assert not failed, f"{len(failed)} requests failed: {set(failed)}"


def latencies_ms(outcomes, warm_up_s):
    require_success(outcomes)  # a quick failure would pass for a quick answer
    return [each.latency_s * 1000 for each in outcomes if each.request.at_s >= warm_up_s]


def cells(times_ms):
    figures = (mean(times_ms), percentile(times_ms, 50), percentile(times_ms, 99))
    return [f"{figure:,.0f} ms" for figure in figures]


def ratio_cell(times, baseline):
    """The ratio of the means on one schedule, with its 95% margin."""
    ratio = mean(times) / mean(baseline)
    # Neighbours share their queues, so only long blocks of requests are nearly independent.
    excess = [ours - ratio * theirs for ours, theirs in zip(times, baseline, strict=True)]
    size = len(excess) // BLOCKS
    blocks = [mean(excess[i * size : (i + 1) * size]) for i in range(BLOCKS)]
    margin = STUDENT_95 * stdev(blocks) / math.sqrt(BLOCKS) / mean(baseline)
    return f"{ratio:.2f}x" + ("" if times is baseline else f" ± {margin:.2f}")


def punctuality(plays):
    late_s = percentile([outcome.sent_late_s for play in plays for outcome in play], 99)
    return f"The generator sent 99% of the requests within {late_s * 1000:.1f} ms of their time."
