"""How many requests an endpoint spoils when it fails at once, and so looks idle."""

from e2e.bench import backends, load
from e2e.bench.contenders import FAIRKEEL, HAPROXY, NGINX_LEAST_CONN
from e2e.bench.race import race
from e2e.bench.report import Result, Table, Target

ENDPOINTS = 8
SERVICE_S = 0.050
RATE_PER_S = 400
DURATION_S = 6
WORKERS = 2
FLEETS = {1: "One proxy", 4: "Four proxies"}
OBSERVE = "check observe layer7 error-limit 5 on-error mark-down"
RETRY = "proxy_next_upstream error timeout http_500"
OBSERVING = HAPROXY.but("HAProxy, observing", each_server=OBSERVE)
RETRYING = NGINX_LEAST_CONN.but("nginx, retrying", rules=f"{RETRY};")
CONTENDERS = [FAIRKEEL, NGINX_LEAST_CONN, HAPROXY, OBSERVING, RETRYING]


async def start_endpoints(lab):
    sound = await backends.slow(lab, ENDPOINTS - 1, delay_s=SERVICE_S)
    return sound + await backends.slow(lab, 1, fail_rate=1)


async def run(lab, quick):
    # Not shorter when quick: the first failures are a fixed cost, so their share would rise.
    schedule = load.poisson(RATE_PER_S, DURATION_S, seed=1)
    failed = {}
    for contender in CONTENDERS:
        entries = [(contender, replicas) for replicas in FLEETS]
        played = await race(lab, entries, start_endpoints, schedule, workers=WORKERS)
        for entry, outcomes in played.items():
            failed[entry] = sum(outcome.status != 200 for outcome in outcomes)

    def percent(contender, replicas):
        return 100 * failed[contender, replicas] / len(schedule)

    def row(contender):
        cells = [contender.name]
        for replicas in FLEETS:
            count, baseline = failed[contender, replicas], failed[OBSERVING, replicas]
            cells.append(f"{percent(contender, replicas):.2f}% ({count:,})")
            cells.append(f"{count / baseline:.1f}x")
        return cells

    columns = [cell for name in FLEETS.values() for cell in (name, "Ratio")]
    return Result(
        title="A failing endpoint",
        method=(
            f"One of {ENDPOINTS} endpoints answers 500 at once, from the first request on; the "
            f"others take {SERVICE_S * 1000:.0f} ms. The table has the failures among "
            f"{len(schedule):,} Poisson arrivals over {DURATION_S} s, with {WORKERS} workers in "
            "each proxy. Fairkeel has its default settings. Two peers are tuned for this case: "
            f"HAProxy with `{OBSERVE}`, to which the ratios refer, and nginx with `{RETRY}`, which "
            "hides a failure by sending the request again, unless it is a POST or a PATCH."
        ),
        tables=[Table(["Proxy", *columns], [row(contender) for contender in CONTENDERS])],
        targets=[
            Target(f"{name}: requests that fail", percent(FAIRKEEL, replicas), 1, "%")
            for replicas, name in FLEETS.items()
        ],
    )
