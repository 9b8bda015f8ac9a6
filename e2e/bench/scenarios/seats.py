"""What a queue in the proxy gains, and how soon lent seats come back."""

from functools import partial
from statistics import mean, median

from e2e.bench import figures, load, tenants
from e2e.bench.contenders import FAIRKEEL
from e2e.bench.race import race
from e2e.bench.report import Result, Table, Target
from e2e.bench.workloads import TAIL

WARM_UP_S = 1
SEATED = FAIRKEEL.but(
    "Fairkeel, `seatsPerEndpoint: 1`",
    policy={"seatsPerEndpoint": 1, "priorityLevels": {"catch-all": tenants.LONG_QUEUE}},
)
MAXCONN = tenants.limited_haproxy("HAProxy leastconn, `maxconn 1`", 1)

SEATS = 8
LENT = 6  # the lender's nominal seats, by the shares below
BORROWERS = 24
BORROWER_S = 0.2
# Longer, so that the lender's requests cannot inherit each other's seats.
LENDER_S = 0.3
# No multiple of the service times, so that bursts meet the borrower at every stage.
BURST_EVERY_S = 1.13
LENDING = {
    "seats": SEATS,
    "priorityLevels": {
        "lender": {"nominalConcurrencyShares": 75},
        "borrower": {"nominalConcurrencyShares": 25},
        "catch-all": {"nominalConcurrencyShares": 0},
    },
    "flowSchemas": [
        {"name": name, "priorityLevel": name, "match": [{"headers": {"X-Org": [name]}}]}
        for name in ("lender", "borrower")
    ],
}


async def run(lab, quick):
    duration_s, bursts = (2, 3) if quick else (15, 8)
    queue_table, queue_target = await one_seat_each(lab, duration_s)
    lending_table, lending_target = await lending(lab, bursts)
    return Result(
        title="Seats",
        method=(
            f"{tenants.PROCESSES}\n\n"
            f"- *One seat each.* {TAIL} The proxy holds the excess. Each in turn gets the same "
            f"Poisson arrivals for {duration_s} s. The ratio is of the means, with a 95% margin.\n"
            f"- *Lending.* One level owns {LENT} of {SEATS} seats and is idle, while another fills "
            f"them all from {BORROWERS} clients with requests of {BORROWER_S * 1000:.0f} ms. "
            f"{bursts} times, the lender sends {LENT} requests at once. The table has the time "
            "until the last of them ran: its latency less its service time. HAProxy has no "
            "levels; its priorities are `set-priority-class sc0_conn_cur`, tracked by sender, "
            "and the ratio is to their median."
        ),
        tables=[queue_table, lending_table],
        targets=[queue_target, lending_target],
    )


async def one_seat_each(lab, duration_s):
    schedule, times = TAIL.schedule(WARM_UP_S + duration_s), {}
    for contender in (SEATED, MAXCONN):
        played = await race(lab, [(contender, 1)], TAIL.start, schedule, workers=tenants.WORKERS)
        times[contender] = figures.latencies_ms(played[contender, 1], WARM_UP_S)
    rows = [
        [contender.name, *figures.cells(own), figures.ratio_cell(own, times[MAXCONN])]
        for contender, own in times.items()
    ]
    ratio = mean(times[SEATED]) / mean(times[MAXCONN])
    table = Table(["One seat each", *figures.COLUMNS, "Ratio"], rows)
    return table, Target("Mean latency over HAProxy's", ratio, 1.1, "x")


async def lending(lab, bursts):
    schedule = [
        tenants.request("lender", LENDER_S, at_s=WARM_UP_S + burst * BURST_EVERY_S)
        for burst in range(bursts)
        for _ in range(LENT)
    ]
    borrowers = tenants.clients(BORROWERS, "borrower", BORROWER_S)
    played, _ = await tenants.compete(
        lab,
        LENDING,
        lambda url: load.play(schedule, [url]),
        partial(load.crowd, borrowers, WARM_UP_S + bursts * BURST_EVERY_S),
    )
    waits_ms, borrowed = {}, {}
    for contender, (of_lender, of_borrower) in played.items():
        figures.require_success(of_borrower)
        times = figures.latencies_ms(of_lender, 0)
        waits_ms[contender] = [
            max(times[first : first + LENT]) - LENDER_S * 1000
            for first in range(0, len(times), LENT)
        ]
        # Shows that the seats were lent at all.
        used_s = tenants.seat_time_s(of_borrower, BORROWER_S, WARM_UP_S / 2, WARM_UP_S)
        borrowed[contender] = used_s / (WARM_UP_S / 2)

    ours, _, tuned = played
    rows = [
        [
            each.name,
            f"{borrowed[each]:.1f}",
            f"{median(waits):,.0f} ms",
            f"{max(waits):,.0f} ms",
            f"{median(waits) / median(waits_ms[tuned]):.2f}x",
        ]
        for each, waits in waits_ms.items()
    ]
    table = Table(["Lending", "Borrower's seats before", "Median", "Longest", "Ratio"], rows)
    longest = max(waits_ms[ours]) / 1000 / BORROWER_S
    return table, Target("The lender's longest wait, over a borrower's request", longest, 1, "x")
