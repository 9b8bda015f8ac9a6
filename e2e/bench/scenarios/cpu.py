"""What one request costs the proxy: beside its peers, and feature by feature."""

from statistics import mean, median

import aiohttp

from e2e.bench import backends, contenders, cost, figures, load
from e2e.bench.contenders import FAIRKEEL, NGINX_LEAST_CONN
from e2e.bench.cost import CONNECTIONS, LOAD_CPU, PROXY_CPU, Meter
from e2e.bench.report import Result, Table, Target, bar_plot
from e2e.bench.tasks import gather

MOST_RATIO = {16: 1.5, 1000: 1.0}  # by number of endpoints
FEW = min(MOST_RATIO)
PEER_ROUND_S = 1
FEATURE_WARM_UP_S = 2
FEATURE_ROUND_S = 2

BARE = FAIRKEEL.but("Alone, without ejection", outlierEjection={"enabled": False})
TWIN = BARE.but("The same again, to show the noise")
ALONE = FAIRKEEL.but("Alone, with the defaults")
IN_FLEET = FAIRKEEL.but("In a fleet of two, with the defaults")
POLICY = {
    "seats": 1000,
    "fairBy": ["header:X-Org", "ip"],
    "priorityLevels": {"web": {}, "batch": {}},
    "flowSchemas": [
        {"name": "exports", "priorityLevel": "batch", "match": [{"pathPrefix": "/export"}]},
        {"name": "the-rest", "priorityLevel": "web", "matchingPrecedence": 2000},
    ],
}
ADMITTING = FAIRKEEL.but("Alone, with a flow policy", policy=POLICY)
VARIANTS = [BARE, TWIN, ALONE, IN_FLEET, ADMITTING]

HOSTS = ["127.0.0.1", *(f"host-{index}.test" for index in range(999))]
PATHS = ["/", *("/" + "a" * length for length in range(1, 10))]
MANY_ROUTES = FAIRKEEL.but(
    "Fairkeel, 10,000 routes",
    routes=[{"host": host, "path": path} for host in HOSTS for path in PATHS],
)
INGRESS = FAIRKEEL.but(
    "Fairkeel, an Ingress's three default filters",
    routes=[{"hsts": True, "httpsRedirect": {"when": "certificate"}, "maxBodySize": "1m"}],
)
PEERS = [*contenders.ALL, MANY_ROUTES, INGRESS]


async def run(lab, quick):
    assert LOAD_CPU != PROXY_CPU, "this scenario needs two cores"
    peer_rounds, feature_rounds = (1, 1) if quick else (13, 6)
    endpoints = await backends.instant(lab, max(MOST_RATIO), cpu=LOAD_CPU)
    peers = {}
    for size in MOST_RATIO:
        async with lab.part() as part:
            peers[size] = await measure_peers(part, endpoints[:size], peer_rounds)
    features = await measure_features(lab, endpoints[:FEW], feature_rounds)

    def peer_ratio(contender, size):
        return median(cost.ratios(peers[size][contender], peers[size][NGINX_LEAST_CONN]))

    def peer_cells(contender):
        for size, costs in peers.items():
            yield cost.spread(costs[contender], 1, " µs")
            yield f"{peer_ratio(contender, size):.2f}x"

    groups = [f"{size:,} endpoints" for size in peers]
    peer_table = Table(
        ["Proxy", *(cell for group in groups for cell in (group, "Ratio"))],
        [[contender.name, *peer_cells(contender)] for contender in PEERS],
    )
    bare = [mean(pair) for pair in zip(features[BARE], features[TWIN], strict=True)]
    added = {
        each: cost.ratios(costs, features[ALONE] if each is ADMITTING else bare)
        for each, costs in features.items()
    }
    feature_rows = [
        [each.name, cost.spread(features[each], 1, " µs"), cost.spread(added[each], 2, "x")]
        for each in VARIANTS
    ]
    targets = [
        Target(f"Ratio at {size:,} endpoints", peer_ratio(FAIRKEEL, size), most, "x")
        for size, most in MOST_RATIO.items()
    ]
    for size, costs in peers.items():
        ratio = median(cost.ratios(costs[MANY_ROUTES], costs[FAIRKEEL]))
        targets.append(Target(f"10,000 routes over one, at {size:,} endpoints", ratio, 1.1, "x"))
    targets.append(Target("Fleet counts and ejection", median(added[IN_FLEET]), 1.1, "x"))
    targets.append(Target("A flow policy with free seats", median(added[ADMITTING]), 1.15, "x"))
    series = {each: [median(costs[each]) for costs in peers.values()] for each in contenders.ALL}
    return Result(
        title="CPU per request",
        method=method(peer_rounds, feature_rounds),
        tables=[peer_table, Table([f"Fairkeel, {FEW} endpoints", "CPU", "Ratio"], feature_rows)],
        targets=targets,
        plot=bar_plot("CPU per request (µs)", groups, series, "%.1f"),
    )


def method(peer_rounds, feature_rounds):
    return (
        "User and system time of all the proxy's processes (for Fairkeel, also its control plane "
        "and Redis), over the requests answered. The proxy has one worker, pinned to one core. "
        f"wrk, with {CONNECTIONS} connections, and an nginx backend that answers at once share "
        f"another. The first table has the median and range of {peer_rounds} interleaved rounds "
        f"of {PEER_ROUND_S} s, and the median of each round's ratio to nginx least_conn. "
        "Metrics are on and access logs off. Every proxy makes a request id, which Fairkeel draws "
        "in batches, and nginx one at a time. The 10,000 routes are ten paths on each of 1,000 "
        "hosts, and every request asks for the same one.\n\n"
        f"The second table's proxies share their core for {feature_rounds} rounds of "
        f"{FEATURE_ROUND_S} s, so that a slow spell of the machine falls on all of them at once. "
        "Each then has a fifth of a core, and its timers and reports weigh five times as much as "
        "at full load. "
        "They are started anew for each round, since equal workers can differ by a tenth. "
        "The policy has two levels, two schemas, two flow keys and seats to spare; its ratio is to "
        "the defaults alone. The other ratios are to the mean of the first two rows. "
        "In the fleet, the other proxy holds "
        f"{CONNECTIONS} slow requests, so that there is load to add to every pick; its CPU is not "
        "counted, but all of Redis's is. No setting removes a feature's whole cost, so these "
        "ratios understate it: the first rows still enter every Lua phase, read the upstream "
        "status, check for news of health, look up an empty fleet load, and report to Redis."
    )


async def measure_peers(lab, endpoints, rounds):
    meters = {}
    for contender in PEERS:
        proxy = await contender.start(lab, endpoints, workers=1, cpu=PROXY_CPU)
        meters[contender] = Meter(proxy.url, [proxy])
    costs_us = {contender: [] for contender in meters}
    # Interleaved, so that a slow spell of the machine falls on everyone.
    for _ in range(1 + rounds):
        for contender, meter in meters.items():
            costs_us[contender].append(await meter.cost_us(PEER_ROUND_S))
    # The first round fills the pools, and lets LuaJIT compile.
    return {contender: costs[1:] for contender, costs in costs_us.items()}


async def measure_features(lab, endpoints, rounds):
    costs_us = {contender: [] for contender in VARIANTS}
    # Equal workers can differ by a tenth for as long as they live, so each round has new ones.
    for _ in range(rounds):
        async with lab.part() as part:
            for contender, cost_us in (await feature_round(part, endpoints)).items():
                costs_us[contender].append(cost_us)
    return costs_us


async def feature_round(lab, endpoints):
    async def start(contender):
        redis = await lab.redis()
        proxy = await contender.start(lab, endpoints, workers=1, cpu=PROXY_CPU, redis=redis)
        return proxy, redis

    async def measure(seconds):
        meters = [Meter(proxy.url, [proxy, redis]) for proxy, redis in started.values()]
        return await gather(meter.cost_us(seconds) for meter in meters)

    async def warm_up_and_measure():
        await measure(FEATURE_WARM_UP_S)
        await require_foreign_load(member.status_url)
        return await measure(FEATURE_ROUND_S)

    started = dict(zip(VARIANTS, await gather(map(start, VARIANTS)), strict=True))
    member, shared_redis = started[IN_FLEET]
    [partner] = await contenders.join(lab, shared_redis, 1, workers=1, cpu=LOAD_CPU)
    drips = [load.Request(index / CONNECTIONS, "/drip") for index in range(CONNECTIONS)]
    background = load.crowd(drips, FEATURE_WARM_UP_S + FEATURE_ROUND_S, partner.url)
    costs_us, dripped = await gather([warm_up_and_measure(), background])
    figures.require_success(dripped)
    return dict(zip(started, costs_us, strict=True))


async def require_foreign_load(status_url):
    async with aiohttp.request("GET", f"{status_url}/status") as response:
        shown = (await response.json())["backends"]["app"]["endpoints"].values()
    assert any(each["fleet"] > each["active"] for each in shown), "the fleet has not formed"
