"""Whether a tenant that overloads a backend hurts only itself."""

from dataclasses import replace
from functools import partial

from e2e.bench import figures, load, tenants
from e2e.bench.report import Result, Table, Target

WARM_UP_S = 2

QUIET_SEATS = 8
SERVICE_S = 0.050
NOISY_CLIENTS = 200
QUIET_RATE_PER_S = 20

ORG_SEATS = 16
USERS = 6
ORG_CLIENTS = 48
LONG_S, SHORT_S = 0.300, 0.030


def policy(seats):
    return {
        "seats": seats,
        "fairBy": ["header:X-Org", "header:X-User"],
        "priorityLevels": {"catch-all": tenants.LONG_QUEUE},
    }


async def run(lab, quick):
    quiet_s, orgs_s = (3, 3) if quick else (15, 8)
    quiet_table, quiet_targets = await quiet_tenant(lab, quiet_s)
    orgs_table, orgs_targets = await two_organisations(lab, orgs_s)
    return Result(
        title="Fairness",
        method=(
            f"{tenants.PROCESSES} Each proxy has an endpoint of its own, and all run "
            "at once. *Peak* is the most requests that the endpoint held. "
            "Fairkeel is fair by organisation, then by user, "
            "and its `queueLengthLimit` is raised so that it queues every client, as HAProxy does. "
            "HAProxy's priorities are `set-priority-class sc0_conn_cur`, tracked by organisation. "
            "A client sends its next request as soon as it has an answer. Seat time is the "
            "service time that the answered requests asked for, so the time in which a seat "
            "changes hands counts as idle. Ratios are to HAProxy with priorities.\n\n"
            f"- *A quiet tenant.* {QUIET_SEATS} seats, and requests of {SERVICE_S * 1000:.0f} ms. "
            f"Beside a tenant with {NOISY_CLIENTS} clients, the quiet one sends "
            f"{QUIET_RATE_PER_S} Poisson arrivals a second for {quiet_s} s.\n"
            f"- *Two organisations.* {ORG_SEATS} seats, for {orgs_s} s. The large one has {USERS} "
            f"users with requests of {LONG_S * 1000:.0f} ms, the small one a single user with "
            f"requests of {SHORT_S * 1000:.0f} ms. Each has {ORG_CLIENTS} clients in all."
        ),
        tables=[quiet_table, orgs_table],
        targets=quiet_targets + orgs_targets,
    )


async def quiet_tenant(lab, duration_s):
    end_s = WARM_UP_S + duration_s
    quiet_request = tenants.request("quiet", SERVICE_S)
    arrivals = load.poisson(QUIET_RATE_PER_S, end_s, seed=1)
    schedule = [replace(quiet_request, at_s=each.at_s) for each in arrivals]
    played, peaks = await tenants.compete(
        lab,
        policy(QUIET_SEATS),
        lambda url: load.play(schedule, [url]),
        partial(load.crowd, tenants.clients(NOISY_CLIENTS, "noisy", SERVICE_S), end_s),
    )
    times, refused, busy = {}, {}, {}
    for contender, (quiet, noisy) in played.items():
        answered = [outcome for outcome in quiet if outcome.status == 200]
        times[contender] = figures.latencies_ms(answered, WARM_UP_S)
        refused[contender] = len(quiet) - len(answered)
        used_s = tenants.seat_time_s(quiet + noisy, SERVICE_S, WARM_UP_S, end_s)
        busy[contender] = 100 * used_s / (QUIET_SEATS * duration_s)

    ours, _, tuned = played
    p99 = {contender: figures.percentile(own, 99) for contender, own in times.items()}
    rows = [
        [
            each.name,
            *figures.cells(times[each]),
            f"{p99[each] / p99[tuned]:.2f}x",
            str(refused[each]),
            f"{busy[each]:.1f}%",
            str(peaks[each]),
        ]
        for each in played
    ]
    columns = ["A quiet tenant", *figures.COLUMNS, "Ratio of p99", "Refused", "Seats busy", "Peak"]
    return Table(columns, rows), [
        Target("The quiet tenant's refusals", refused[ours], 0, ""),
        Target("Its p99 over the service time", p99[ours] / 1000 / SERVICE_S, 2.5, "x"),
        Target("Requests at once", peaks[ours], QUIET_SEATS, ""),
        Target("Seats busy", busy[ours], 90, "%", at_least=True),
        Target("The same, as an aim", busy[ours], 97, "%", at_least=True),
    ]


async def two_organisations(lab, duration_s):
    end_s = WARM_UP_S + duration_s
    large = [
        client
        for user in range(USERS)
        for client in tenants.clients(ORG_CLIENTS // USERS, "large", LONG_S, user=f"user-{user}")
    ]
    small = tenants.clients(ORG_CLIENTS, "small", SHORT_S)
    crowds = [partial(load.crowd, clients, end_s) for clients in (large, small)]
    played, peaks = await tenants.compete(lab, policy(ORG_SEATS), *crowds)
    small_share, busy = {}, {}
    for contender, (of_large, of_small) in played.items():
        figures.require_success(of_large + of_small)
        small_s = tenants.seat_time_s(of_small, SHORT_S, WARM_UP_S, end_s)
        used_s = small_s + tenants.seat_time_s(of_large, LONG_S, WARM_UP_S, end_s)
        small_share[contender] = 100 * small_s / used_s
        busy[contender] = 100 * used_s / (ORG_SEATS * duration_s)

    ours, _, tuned = played
    rows = [
        [
            each.name,
            f"{100 - share:.1f}%",
            f"{share:.1f}%",
            f"{share / small_share[tuned]:.2f}x",
            f"{busy[each]:.1f}%",
            str(peaks[each]),
        ]
        for each, share in small_share.items()
    ]
    columns = ["Two organisations", "Large", "Small", "Ratio of small", "Seats busy", "Peak"]
    lesser = min(small_share[ours], 100 - small_share[ours])
    target = Target("The lesser organisation's seat time", lesser, 45, "%", at_least=True)
    return Table(columns, rows), [target]
