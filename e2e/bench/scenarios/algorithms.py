"""Every balancing algorithm on the same workloads."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib.resources import files

from e2e.bench import backends, figures, load
from e2e.bench.contenders import FAIRKEEL, NGINX_LEAST_CONN
from e2e.bench.race import race
from e2e.bench.report import Result, Table
from e2e.bench.workloads import Uneven

SCHEMA = json.loads((files("fairkeel") / "conf" / "config.schema.json").read_text())
WORKERS = 2
WARM_UP_S = 2
KEYS = 500
LOAD_BOUND = 1.25
UNEVEN = Uneven(endpoints=16, mean_s=0.1, busy=0.7)
SLOW_FACTOR = 10
HOT_SHARE = 0.15
HOT_SLOTS = 2


@dataclass(frozen=True)
class Workload:
    name: str
    description: str
    start: Callable
    target: Callable


def draw_key(rng):
    return f"key={rng.randrange(KEYS)}"


async def start_with_one_slow(lab):
    quick = await backends.slow(lab, UNEVEN.endpoints - 1, delay_s=UNEVEN.mean_s)
    return quick + await backends.slow(lab, 1, delay_s=UNEVEN.mean_s * SLOW_FACTOR)


WORKLOADS = [
    Workload(
        "Uneven requests",
        str(UNEVEN),
        UNEVEN.start,
        lambda rng: f"{UNEVEN.draw_target(rng)}&{draw_key(rng)}",
    ),
    Workload(
        "One slow endpoint",
        f"The endpoints serve any number of requests at once, in {UNEVEN.mean_s * 1000:.0f} ms, "
        f"but one takes {SLOW_FACTOR} times as long.",
        start_with_one_slow,
        lambda rng: f"/?{draw_key(rng)}",
    ),
    Workload(
        "One hot key",
        f"Each endpoint serves {HOT_SLOTS} requests at once, in {UNEVEN.mean_s * 1000:.0f} ms, "
        f"and {HOT_SHARE:.0%} of the requests have the same key.",
        partial(backends.slow, count=UNEVEN.endpoints, slots=HOT_SLOTS, delay_s=UNEVEN.mean_s),
        lambda rng: "/?key=hot" if rng.random() < HOT_SHARE else f"/?{draw_key(rng)}",
    ),
]


def variants():
    for name in SCHEMA["$defs"]["algorithm"]["enum"]:
        if name == "consistent_hash":
            hashing = FAIRKEEL.but(f"`{name}`", algorithm=name, hashBy="query:key")
            yield hashing
            yield hashing.but(f"`{name}`, `loadBound: {LOAD_BOUND}`", loadBound=LOAD_BOUND)
        else:
            yield FAIRKEEL.but(f"`{name}`", algorithm=name)


async def run(lab, quick):
    duration_s = 2 if quick else 12
    entries = [(contender, 1) for contender in (*variants(), NGINX_LEAST_CONN)]
    tables, plays = [], []
    for workload in WORKLOADS:
        schedule = load.poisson(
            UNEVEN.rate_per_s, WARM_UP_S + duration_s, seed=1, target=workload.target
        )
        played = await race(lab, entries, workload.start, schedule, workers=WORKERS)
        tables.append(table(workload, played))
        plays += played.values()
    return Result(
        title="Algorithms",
        method=(
            f"One proxy with {WORKERS} workers gets {UNEVEN.rate_per_s:.0f} Poisson arrivals a "
            f"second for {duration_s} s, after a warm-up, each with one of {KEYS} keys. All "
            "algorithms run at once, on separate endpoints. Ratios are to the mean of nginx, with "
            "a 95% margin. *Sticky* is the share of requests that went where the last one with "
            "their key did. The hashes depend on the endpoints' ports, which differ in every run. "
            f"{figures.punctuality(plays)} There is no target.\n\n"
            + "\n".join(f"- *{each.name}.* {each.description}" for each in WORKLOADS)
        ),
        tables=tables,
    )


def table(workload, played):
    times = {entry: figures.latencies_ms(outcomes, WARM_UP_S) for entry, outcomes in played.items()}
    rows = [
        [
            entry[0].name,
            *figures.cells(times[entry]),
            figures.ratio_cell(times[entry], times[NGINX_LEAST_CONN, 1]),
            f"{sticky_share(outcomes):.0%}",
        ]
        for entry, outcomes in played.items()
    ]
    return Table([workload.name, *figures.COLUMNS, "Ratio", "Sticky"], rows)


def sticky_share(outcomes):
    last, stayed = {}, []
    for outcome in outcomes:
        key = outcome.request.target.partition("key=")[2]
        if key in last:
            stayed.append(last[key] == outcome.endpoint)
        last[key] = outcome.endpoint
    return sum(stayed) / len(stayed)
