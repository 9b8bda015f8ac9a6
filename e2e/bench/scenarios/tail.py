"""Latency when requests differ in cost, and each endpoint serves one at a time."""

from statistics import mean

from e2e.bench import backends, contenders, load
from e2e.bench.report import Result, Table, Target, new_plot

ENDPOINTS = 16
WORKERS = 4
LOAD = 0.8
MEAN_S = 0.040
SLOW_SHARE = 0.1
SLOW_FACTOR = 11
FAST_S = MEAN_S / (1 - SLOW_SHARE + SLOW_SHARE * SLOW_FACTOR)
WARM_UP_S = 1
PLOTTED = [50, 60, 70, 80, 85, 88, 90, 92, 94, 95, 96, 97, 98, 98.5, 99, 99.3, 99.5, 99.7, 99.9]


def draw_target(rng):
    return f"/?delay={FAST_S * (SLOW_FACTOR if rng.random() < SLOW_SHARE else 1):.4f}"


async def run(lab, quick):
    duration_s = 2 if quick else 25
    rate = LOAD * ENDPOINTS / MEAN_S
    schedule = load.poisson(rate, WARM_UP_S + duration_s, seed=1, target=draw_target)
    endpoints = await backends.slow(lab, ENDPOINTS, slots=1)

    latencies_ms, rows, lateness_s = {}, [], []
    for contender in contenders.ALL:
        proxy = await contender.start(lab, endpoints, workers=WORKERS)
        played = await load.play(schedule, [proxy.url])
        await proxy.stop()
        outcomes = [outcome for outcome in played if outcome.request.at_s >= WARM_UP_S]
        # A quick failure would pass for a quick answer.
        failed = [outcome.status for outcome in played if outcome.status != 200]
        assert not failed, f"{contender.name}: {len(failed)} requests failed: {set(failed)}"
        lateness_s += [outcome.sent_late_s for outcome in outcomes]
        times = latencies_ms[contender] = [outcome.latency_s * 1000 for outcome in outcomes]
        figures = (mean(times), load.percentile(times, 50), load.percentile(times, 99))
        rows.append([contender.name, *(f"{figure:.0f} ms" for figure in figures)])

    p99 = {contender: load.percentile(times, 99) for contender, times in latencies_ms.items()}
    ours = p99.pop(contenders.FAIRKEEL)
    return Result(
        title="Tail latency",
        method=(
            f"{ENDPOINTS} endpoints serve one request at a time each, at {LOAD:.0%} load. A "
            f"request takes {FAST_S * 1000:.0f} ms, or, for {SLOW_SHARE:.0%} of them, "
            f"{FAST_S * SLOW_FACTOR * 1000:.0f} ms. Every proxy has {WORKERS} workers and gets "
            f"the same {len(outcomes):,} Poisson arrivals over {duration_s} s, after a warm-up. "
            f"The generator sent 99% of them within {load.percentile(lateness_s, 99) * 1000:.1f} "
            "ms of their time."
        ),
        tables=[Table(["Proxy", "Mean", "p50", "p99"], rows)],
        targets=[Target("p99 over the best peer's", ours / min(p99.values()), 1.2, "x")],
        plot=plot(latencies_ms),
    )


def plot(latencies_ms):
    def stretch(percents):
        return [100 / (100 - percent) for percent in percents]

    figure, axes = new_plot("Percentile", "Latency (ms)")
    for contender, times in latencies_ms.items():
        axes.plot(
            stretch(PLOTTED),
            [load.percentile(times, percent) for percent in PLOTTED],
            label=contender.name,
            color=contender.colour,
            linewidth=3 if contender is contenders.FAIRKEEL else 1.5,
        )
    ticks = [50, 80, 90, 95, 99, 99.9]
    axes.set_xscale("log")
    axes.set_xticks(stretch(ticks), [f"p{tick}" for tick in ticks])
    axes.minorticks_off()
    axes.set_ylim(bottom=0)
    axes.legend(frameon=False)
    return figure
