"""Latency when requests differ in cost, and each endpoint serves one at a time."""

from e2e.bench import contenders, figures
from e2e.bench.race import race
from e2e.bench.report import Result, Table, Target, new_plot
from e2e.bench.workloads import TAIL

WORKERS = 4
WARM_UP_S = 1
PLOTTED = [50, 60, 70, 80, 85, 88, 90, 92, 94, 95, 96, 97, 98, 98.5, 99, 99.3, 99.5, 99.7, 99.9]


async def run(lab, quick):
    duration_s = 2 if quick else 15
    schedule = TAIL.schedule(WARM_UP_S + duration_s)
    played = {}
    for contender in contenders.ALL:
        played |= await race(lab, [(contender, 1)], TAIL.start, schedule, workers=WORKERS)
    latencies_ms = {
        contender: figures.latencies_ms(outcomes, WARM_UP_S)
        for (contender, _), outcomes in played.items()
    }

    rows = [[contender.name, *figures.cells(times)] for contender, times in latencies_ms.items()]
    p99 = {contender: figures.percentile(times, 99) for contender, times in latencies_ms.items()}
    ours = p99.pop(contenders.FAIRKEEL)
    return Result(
        title="Tail latency",
        method=(
            f"{TAIL} Every proxy has {WORKERS} workers and gets the same "
            f"{len(latencies_ms[contenders.FAIRKEEL]):,} Poisson arrivals over {duration_s} s, "
            f"after a warm-up. {figures.punctuality(played.values())}"
        ),
        tables=[Table(["Proxy", *figures.COLUMNS], rows)],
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
            [figures.percentile(times, percent) for percent in PLOTTED],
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
