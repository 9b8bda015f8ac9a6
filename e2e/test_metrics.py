"""A proxy's metrics, against what clients and backends saw."""

import asyncio

from e2e.harness.admission import finish, shows
from e2e.harness.configs import ONE_SEAT, site
from e2e.harness.control import backend, one_backend
from e2e.harness.extension import start
from e2e.harness.metrics import measures, scrape
from e2e.harness.ports import free_address
from e2e.harness.rpc import RpcBackend, RpcClient
from e2e.harness.tls import run_tls
from e2e.harness.waiting import until

REQUESTS, TIME = "fairkeel_requests_total", "fairkeel_request_duration_seconds"
NGINX = "nginx_ingress_controller_"


async def test_every_request_is_counted_once_under_its_backend_however_it_ends(lab):
    a, b, live, policed = await lab.echoes("ABLQ")
    pages = await lab.echo("P", fail_rate=1, fail_status=429)
    rpc = lab.keep(await RpcBackend("R").start())
    backends = {
        "api": backend([a, b, {"address": free_address(), "weight": 0}]),
        "flaky": backend([free_address(), live], outlierEjection={"consecutiveFailures": 1}),
        "empty": backend([]),
        "pages": backend([pages]),
        "queue": backend([policed], flowPolicy="shop"),
        "rpc": backend([rpc], protocol="grpc"),
    }
    paged = {"errorPages": {"statuses": [429, 503], "backend": "pages"}}
    routes = {
        "api": {},
        "flaky": {},
        "empty": {},
        "queue": paged,
        "paged": paged | {"backend": "api"},
        "denied": {"backend": "api", "deny": ["127.0.0.0/8"]},
        "test.Echo": {"backend": "rpc"},
    }
    config = site(backends, **routes) | {"flowPolicies": {"shop": ONE_SEAT}}
    proxy = await run_tls(lab, config, workers=3)

    await proxy.tally(30, "/api")
    await proxy.request("/api?delay=0.03&status=404")
    await (await proxy.websocket("/api")).close()
    assert (await proxy.request("/paged?status=503")).status == 429
    for path in ("/empty", "/denied", "/nowhere"):
        await proxy.request(path)
    await lab.keep(RpcClient(proxy)).describe()
    await until(lambda: _has_ejected(proxy))
    held = [*await proxy.hold(1, [policed], path="/queue"), proxy.begin("/queue")]
    await shows(proxy, waiting=1)
    assert (await proxy.request("/queue")).status == 429
    now = await scrape(proxy)
    assert now.by("fairkeel_backend_active", "backend") == {"queue": policed.active}
    for gauge in ("policy_seats", "level_seats_nominal", "level_seats_held", "level_waiting"):
        assert now.by(f"fairkeel_{gauge}", "policy") == {"shop": 1}
    assert await finish(held, policed) == {"Q": 2}

    expected = {"api 200": 30, "api 404": 1, "api 101": 1, "api 429": 1, "empty 503": 1}
    expected |= {" 403": 1, " 404": 1, "rpc 200": rpc.seen, "flaky 200": live.seen}
    expected |= {"queue 200": policed.seen, "queue 429": 1}
    await measures(proxy, REQUESTS, "backend code", expected)
    await measures(proxy, "fairkeel_level_admitted_total", "level", {"catch-all": policed.seen})
    await measures(proxy, "fairkeel_level_refused_total", "reason", {"queue-full": 1})
    await measures(proxy, "fairkeel_ejections_total", "backend", {"flaky": 1})
    now = await scrape(proxy)
    assert now.total(REQUESTS, backend="api") == a.seen + b.seen
    assert now.total(f"{TIME}_count", backend="api") == a.seen + b.seen - 1
    assert now.total(f"{TIME}_bucket", backend="api", le="0.025") < a.seen + b.seen - 1
    assert now.total(f"{TIME}_sum", backend="api") >= 0.025
    assert now.by("fairkeel_retries_total", "backend") == {"flaky": 1}
    assert 1 <= now.total("fairkeel_queue_wait_seconds_count") <= policed.seen
    assert now.by("fairkeel_backend_endpoints", "state", backend="api") == {
        "ready": 2,
        "draining": 1,
    }
    assert (now.total("fairkeel_workers"), now.total("fairkeel_ready")) == (3, 1)
    assert now.total("fairkeel_snapshot_version") == await proxy.version()
    assert now.total("fairkeel_connections", state="active") >= 1
    assert NGINX not in now.text
    sizes = {name: it["capacity"] for name, it in (await proxy.status())["memory"].items()}
    assert sizes == now.by("fairkeel_dict_capacity_bytes", "dict")
    assert sizes.keys() == {"workers", "config", "counts", "state", "flow", "clients", "metrics"}


async def _has_ejected(proxy):
    await proxy.request("/flaky")
    return (await scrape(proxy)).total("fairkeel_backend_endpoints", state="ejected")


async def test_counters_outlast_workers_and_go_with_their_backend(lab):
    a, n = await lab.echoes("AN")
    odd = r'^/a\.b"c'
    config = site(
        {"api": backend([a]), "next": backend([n])},
        api={"canary": {"backend": "next", "header": "X-Canary"}},
        odd={"path": odd, "pathType": "Regex", "backend": "api"},
    )
    proxy = await lab.run(config, "--nginx-metrics", workers=2)

    await proxy.request("/api", method="POST", data=b"x" * 5000, headers={"X-Canary": "always"})
    await proxy.request("/api", method="MKCOL")
    await proxy.request('/a.b"c')
    held = await proxy.hold(2, [a], path="/api")
    await proxy.tally(10, "/api")
    await proxy.reload()
    await finish(held, a)
    await measures(proxy, REQUESTS, "backend", {"api": a.seen, "next": n.seen})
    # The parser adds the suffix.
    expected = {"/api GET ": 12, "/api OTHER ": 1, "/api POST next": 1, f"{odd} GET ": 1}
    await measures(proxy, f"{NGINX}requests_total", "path method canary", expected, status="200")
    now = await scrape(proxy)
    assert f"\n{NGINX}requests{{" in now.text
    for histogram in ("request_duration_seconds", "response_duration_seconds", "response_size"):
        assert now.total(f"{NGINX}{histogram}_count") == a.seen + n.seen
    assert 5000 < now.total(f"{NGINX}request_size_sum", canary="next") < 6000
    digest = (await proxy.status())["snapshot"]["digest"]
    assert now.total(f"{NGINX}config_hash") == int(digest[:12], 16)
    assert now.total(f"{NGINX}nginx_process_resident_memory_bytes") > 1e6

    dead = (await proxy.worker_pids())[0]
    proxy.signal_worker(dead)
    await until(lambda: _has_replaced(proxy, dead))
    await proxy.apply(site({"api": backend([a])}, api={}))
    await proxy.tally(5, "/api")
    await measures(proxy, REQUESTS, "backend", {"api": a.seen})
    assert "next" not in (await scrape(proxy)).text


async def _has_replaced(proxy, pid):
    pids = await proxy.worker_pids()
    return len(pids) == 2 and pid not in pids


async def test_a_full_dict_loses_series_but_no_request_and_no_dict_means_no_metrics(lab):
    echo = await lab.echo("A")
    names = [f"b{number}" for number in range(150)]
    config = site({name: backend([echo]) for name in names}, **{name: {} for name in names})
    small, without = await asyncio.gather(
        start(lab, config, {"fairkeel_metrics 16m": "fairkeel_metrics 16k"}),
        start(lab, one_backend([echo]), {"lua_shared_dict fairkeel_metrics 16m;": ""}),
    )

    assert {(await small.request(f"/{name}")).status for name in names} == {200}
    assert "fairkeel_metrics dict is full" in await until(lambda: small.problem("metrics"))
    now = await scrape(small)
    assert 0 < now.total(REQUESTS) < len(names)
    assert now.by("fairkeel_problem", "kind")["metrics"] == 1

    assert (await without.request()).name == "A"
    status, text = await without.page("/metrics")
    assert (status, "lua_shared_dict fairkeel_metrics" in text) == (404, True)
