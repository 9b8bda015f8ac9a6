"""How close several proxies come to one balancer that sees every request."""

from statistics import mean

from e2e.bench import figures
from e2e.bench.contenders import FAIRKEEL, HAPROXY, NGINX_LEAST_CONN
from e2e.bench.race import race
from e2e.bench.report import Result, Table, Target, bar_plot
from e2e.bench.workloads import Uneven

REPLICAS = 4
WORKERS = 2
LONG, SHORT = Uneven(endpoints=32, mean_s=0.5), Uneven(endpoints=32, mean_s=0.040)
OURS, NGINX = (FAIRKEEL, REPLICAS), (NGINX_LEAST_CONN, REPLICAS)
SINGLE = (NGINX_LEAST_CONN.but("nginx least_conn", "#888888"), 1)
ENTRIES = [OURS, NGINX, (HAPROXY, REPLICAS), SINGLE]


async def run(lab, quick):
    long_s, short_s = (8, 2) if quick else (60, 8)
    long_warm_up_s, short_warm_up_s = (3, 2) if quick else (6, 2)
    schedule = LONG.schedule(long_warm_up_s + long_s)
    long_plays = await race(lab, ENTRIES, LONG.start, schedule, workers=WORKERS)
    # At this rate, contenders that ran together would compete for the cores.
    schedule, short_plays = SHORT.schedule(short_warm_up_s + short_s), {}
    for entry in ENTRIES:
        short_plays |= await race(lab, [entry], SHORT.start, schedule, workers=WORKERS)
    long = {entry: figures.latencies_ms(long_plays[entry], long_warm_up_s) for entry in ENTRIES}
    short = {entry: figures.latencies_ms(short_plays[entry], short_warm_up_s) for entry in ENTRIES}

    def ratio(times, entry, baseline=SINGLE):
        return mean(times[entry]) / mean(times[baseline])

    series = {
        entry[0].but(label(entry)): [ratio(times, entry) for times in (long, short)]
        for entry in ENTRIES
    }
    return Result(
        title="A fleet of proxies",
        method=(
            f"{LONG} The short requests are the same mix with a mean of "
            f"{SHORT.mean_s * 1000:.0f} ms. Each request goes to one of {REPLICAS} replicas at "
            f"random; each has {WORKERS} workers, and Fairkeel's share one Redis. The long "
            f"requests are {len(long[OURS]):,} Poisson arrivals over {long_s} s, played to all "
            f"contenders at once on separate endpoints. The short ones are {len(short[OURS]):,} "
            f"over {short_s} s, played to each in turn. Ratios are to the mean of the single "
            f"balancer, with a 95% margin from {figures.BLOCKS} blocks of the run. "
            + figures.punctuality([*long_plays.values(), *short_plays.values()])
        ),
        tables=[table("Long requests", long), table("Short requests", short)],
        targets=[
            Target("Long: mean over the single balancer's", ratio(long, OURS), 1.25, "x"),
            Target("The same, as an aim", ratio(long, OURS), 1.1, "x"),
            Target("Short: mean over the nginx replicas'", ratio(short, OURS, NGINX), 1, "x"),
            Target("Short: mean over the single balancer's (aim)", ratio(short, OURS), 1.5, "x"),
        ],
        plot=bar_plot(
            "Mean latency over a single balancer's",
            [f"Mean of {workload.mean_s * 1000:.0f} ms" for workload in (LONG, SHORT)],
            series,
            "%.2f",
        ),
    )


def label(entry):
    contender, replicas = entry
    return f"{replicas} {contender.name}"


def table(title, times):
    rows = [
        [label(entry), *figures.cells(own), figures.ratio_cell(own, times[SINGLE])]
        for entry, own in times.items()
    ]
    return Table([title, *figures.COLUMNS, "Ratio"], rows)
