"""Ingresses, Services and EndpointSlices, through a real API server and with real traffic."""

import asyncio
import time

from e2e.harness.client import tally
from e2e.harness.manifests import (
    NGINX,
    endpoint,
    endpoint_slice,
    external,
    ingress,
    ingress_class,
    service,
    terminating,
)
from e2e.harness.stage import answer, serves
from e2e.harness.waiting import settles, until

# From the Ingress specification: the paths, a request, and which of the paths gets it.
PATH_EXAMPLES = [
    (["Prefix /"], "/anything/at/all", 0),
    (["Exact /foo"], "/foo", 0),
    (["Exact /foo"], "/bar", None),
    (["Exact /foo"], "/foo/", None),
    (["Exact /foo"], "/FOO", None),
    (["Exact /foo/"], "/foo", None),
    (["Prefix /foo"], "/foo", 0),
    (["Prefix /foo"], "/foo/", 0),
    (["Prefix /foo/"], "/foo", 0),
    (["Prefix /foo/"], "/foo/", 0),
    (["Prefix /aaa/bb"], "/aaa/bbb", None),
    (["Prefix /aaa/bbb"], "/aaa/bbb", 0),
    (["Prefix /aaa/bbb/"], "/aaa/bbb", 0),
    (["Prefix /aaa/bbb"], "/aaa/bbb/", 0),
    (["Prefix /aaa/bbb"], "/aaa/bbb/ccc", 0),
    (["Prefix /aaa/bbb"], "/aaa/bbbxyz", None),
    (["Prefix /", "Prefix /aaa"], "/aaa/ccc", 1),
    (["Prefix /", "Prefix /aaa", "Prefix /aaa/bbb"], "/aaa/bbb", 2),
    (["Prefix /", "Prefix /aaa", "Prefix /aaa/bbb"], "/ccc", 0),
    (["Prefix /aaa"], "/ccc", None),
    (["Prefix /foo", "Exact /foo"], "/foo", 1),
    (["ImplementationSpecific /foo"], "/foo/bar", 0),
    (["ImplementationSpecific /foo"], "/foobar", 0),
    (["ImplementationSpecific /foo", "Prefix /foobar"], "/foobar", 1),
]


async def endpoints(proxy, backend="team-a.web.80"):
    return set((await proxy.status())["backends"].get(backend, {}).get("endpoints", ()))


async def uses(proxy, pods, backend="team-a.web.80"):
    await settles(lambda: endpoints(proxy, backend), {pod.address for pod in pods})


async def test_the_specifications_examples_of_paths_hosts_and_the_default_backend(stage):
    for name in ("s0", "s1", "s2", "rest"):
        await stage.app(name)
    routes = {"*.foo.com/": "s0", "own.foo.com/": "s1"}
    expected = {
        "bar.foo.com/": "s0",
        "own.foo.com/": "s1",
        "baz.bar.foo.com/": 404,
        "foo.com/": 404,
    }
    for index, (paths, request, winner) in enumerate(PATH_EXAMPLES):
        routes |= {it.replace(" ", f" h{index}.test"): f"s{i}" for i, it in enumerate(paths)}
        expected[f"h{index}.test{request}"] = 404 if winner is None else f"s{winner}"
    await stage.apply(ingress("examples", routes))
    proxy = await stage.run()
    assert {url: await answer(proxy, url) for url in expected} == expected

    await stage.apply(ingress("rest", default="rest"))
    await serves(proxy, {url: "rest" if it == 404 else it for url, it in expected.items()})
    await stage.apply(ingress("own", {"own.test/a": "s0"}, default="s1"))
    await serves(proxy, {"own.test/a": "s0", "own.test/b": "s1", "other.test/": "rest"})


async def test_a_port_named_by_name_or_by_number_is_one_backend_at_its_target(stage):
    pod = await stage.pod("ui", 5601)
    await stage.apply(
        service("web", ports=[{"name": "web", "port": 80, "targetPort": "ui"}]),
        endpoint_slice("web", [pod], ports={"web": 5601}),
        ingress("one", {"a.test/": "web:web"}),
        ingress("two", {"b.test/": "web:80"}),
    )
    proxy = await stage.run()

    for host in ("a.test", "b.test"):
        await proxy.hold(1, [pod], host=host)

    assert list((await proxy.status())["backends"]) == ["team-a.web.80"]
    assert await proxy.counts([pod], "team-a.web.80") == [2]


async def test_each_address_is_used_with_its_own_slices_port_and_a_dual_stack_pod_once(stage):
    old, new, metrics = [await stage.pod(*it) for it in (("old",), ("new", 9090), ("m", 9100))]
    twin, six = await stage.pod("twin", ipv6=True), await stage.pod("six", ipv6=True)
    ports = [{"name": "http", "port": 80, "targetPort": 8080}, {"name": "metrics", "port": 81}]
    await stage.apply(
        service("web", ports=ports),
        endpoint_slice("web", [endpoint(old, pod="old")], name="old"),
        endpoint_slice("web", [new], name="new", ports={"http": 9090}),
        endpoint_slice("web", [metrics], name="metrics", ports={"metrics": 9100}),
        endpoint_slice("web", [endpoint(twin, pod="old"), endpoint(six, pod="six")], name="six"),
        ingress("web", {"a.test/": "web", "m.test/": "web:metrics"}),
    )
    proxy = await stage.run()

    assert await endpoints(proxy) == {old.address, new.address, six.address}
    assert set(await proxy.tally(30, host="a.test")) == {"old", "new", "six"}
    assert await proxy.tally(5, host="m.test") == {"m": 5}


async def test_an_external_name_follows_edits_and_records_and_fails_alone(stage, lab):
    dns, (one, two, three) = await lab.dns(), [await stage.pod(name) for name in "123"]
    dns.records = {"one.example": [one.host], "two.example": [two.host]}
    await stage.app("other")
    await stage.apply(
        external("web", "one.example", 8080),
        ingress("web", {"a.test/": "web:http", "b.test/": "other"}),
    )
    proxy = await stage.run("--resolver", dns.address)
    await serves(proxy, {"a.test/": "1"})

    await stage.apply(external("web", "two.example", 8080))
    await serves(proxy, {"a.test/": "2"})
    del dns.records["two.example"]
    await serves(proxy, {"a.test/": 503, "b.test/": "other"})
    dns.records["two.example"] = [three.host]
    await serves(proxy, {"a.test/": "3"})

    await stage.apply(
        external("other", "one.example"),  # its look-ups tell that time has passed
        endpoint_slice("web", [one]),
        service("web", ports=[{"name": "http", "port": 8080}], type="ClusterIP"),
    )
    await serves(proxy, {"a.test/": "1"})
    dns.asked.clear()
    await until(lambda: dns.asked.count("one.example") >= 3)
    assert await proxy.tally(10, host="a.test") == {"1": 10}


async def test_a_rolling_update_under_load_fails_no_request(stage):
    pods = [await stage.pod(f"old-{index}", delay=0.01) for index in range(3)]
    await stage.apply(service("web"), endpoint_slice("web", pods), ingress("web", {"/": "web"}))
    proxy = await stage.run()
    workers = await proxy.worker_pids()

    async with proxy.load(8, method="POST", data="order") as replies:
        for index in range(3):
            new = await stage.pod(f"new-{index}", delay=0.01)
            await stage.apply(endpoint_slice("web", [*pods, endpoint(new, ready=False)]))
            old, *pods = [*pods, new]
            await stage.apply(endpoint_slice("web", [*pods, terminating(old)]))
            # Closing resets connections not yet accepted, and their POSTs may not be replayed.
            await settles(lambda: sum(pod.active for pod in (old, *pods)), 8)  # noqa: B023
            await old.stop_listening()  # SIGTERM reaches a pod before the news reaches the proxy
            await uses(proxy, pods)
            await until(lambda: new.served > 8 and not old.active)  # noqa: B023
            await old.close()
            await stage.apply(endpoint_slice("web", pods))

    assert {reply.status for reply in replies} == {200}
    assert set(await proxy.tally(30)) == {"new-0", "new-1", "new-2"}
    assert await proxy.worker_pids() == workers


async def test_a_route_and_its_new_services_endpoints_switch_together(stage):
    for name in ("s0", "s1", "s2"):
        await stage.app(name)
    await stage.apply(ingress("web", {"/": "s0"}))
    proxy = await stage.run()

    async with proxy.load(4) as replies:
        for name in ("s1", "s2", "s0") * 4:
            await stage.apply(ingress("web", {"/": name}))
            await serves(proxy, {"a.test/": name})

    assert {reply.status for reply in replies} == {200}


async def test_terminating_pods_serve_only_while_none_is_ready(stage):
    leaving, stopped, starting = [await stage.pod(name) for name in ("leaving", "stopped", "new")]
    going = [terminating(leaving), endpoint(stopped, ready=False, serving=False, terminating=True)]
    await stage.apply(
        service("web"),
        endpoint_slice("web", [*going, endpoint(starting, ready=False)]),
        ingress("web", {"/": "web"}),
    )
    proxy = await stage.run()
    assert await proxy.tally(6) == {"leaving": 6}

    await stage.apply(endpoint_slice("web", [*going, starting]))
    await uses(proxy, [starting])
    assert await proxy.tally(6) == {"new": 6}

    await stage.api.delete(endpoint_slice("web", []))
    await serves(proxy, {"a.test/": 503})


async def test_only_ingresses_of_its_class_are_served(stage):
    await stage.app("web")
    legacy = "kubernetes.io/ingress.class"
    await stage.apply(
        ingress_class("other", "example.com/other"),
        ingress_class("fairkeel"),  # another installation's
        ingress_class("edge"),
        ingress("named", {"named.test/": "web"}, of="edge"),
        ingress("legacy", {"legacy.test/": "web"}, of=None, annotations={legacy: "edge"}),
        ingress("none", {"none.test/": "web"}, of=None),
        ingress("other", {"other.test/": "web"}, of="other"),
        ingress("sibling", {"sibling.test/": "web"}),
        ingress("foreign", {"foreign.test/": "web"}, of=None, annotations={legacy: "other"}),
    )
    proxy = await stage.run("--ingress-class", "edge")
    always = {"named.test/": "web", "legacy.test/": "web"}
    always |= {"other.test/": 404, "sibling.test/": 404, "foreign.test/": 404}
    await serves(proxy, always | {"none.test/": 404})

    await stage.apply(ingress_class("edge", default=True))
    await serves(proxy, always | {"none.test/": "web"})
    await stage.api.delete(ingress_class("edge"))
    await serves(proxy, always | {"none.test/": 404})


async def test_the_oldest_ingress_wins_a_path_or_with_exclusive_hosts_the_whole_host(stage):
    await stage.app("first", "team-b")
    await stage.app("second")
    older = ingress("web", {"a.test/app": "first"}, "team-b")
    younger = ingress("web", {"a.test/app": "second", "a.test/more": "second", "b.test/": "second"})
    await stage.apply(older)
    second = int(time.time())
    await until(lambda: int(time.time()) > second)  # the age of an object is in whole seconds
    await stage.apply(younger)
    shared, exclusive = await asyncio.gather(stage.run(), stage.run("--exclusive-hosts"))

    await serves(shared, {"a.test/app": "first", "a.test/more": "second", "b.test/": "second"})
    await serves(exclusive, {"a.test/app": "first", "a.test/more": 404, "b.test/": "second"})
    assert "the older Ingress team-b/web" in await stage.told(younger, "Conflict")
    assert "Ingress team-b/web" in await stage.told(younger, "HostTaken")
    assert await stage.events(older) == []

    await stage.api.delete(older)
    for proxy in (shared, exclusive):
        await serves(proxy, {"a.test/app": "second", "a.test/more": "second"})


async def test_a_bad_ingress_keeps_its_last_good_version_and_holds_up_no_other(stage):
    await stage.app("web")
    await stage.app("other", "team-b")
    await stage.apply(
        ingress("web", {"a.test/": "web"}, load_balance="round_robin"),
        never := ingress("never", {"never.test/": "web"}, read_timeout="soon"),
        ingress("other", {"b.test/": "other"}, "team-b"),
    )
    proxy = await stage.run()

    bad = await stage.apply(ingress("web", {"moved.test/": "web"}, load_balanse="ewma"))
    assert await stage.told(bad, "InvalidAnnotation") == (
        'fairkeel.io/load-balanse: unknown annotation; did you mean "fairkeel.io/load-balance"?'
    )
    await stage.told(bad, "LastGoodVersion")
    await stage.told(never, "Closed")
    await proxy.control.reports("Ingress team-a/web: fairkeel.io/load-balanse: unknown")
    await stage.apply(
        endpoint_slice("other", [await stage.pod("rolled")], "team-b"),
        endpoint_slice("web", [await stage.pod("followed")]),
    )
    await serves(
        proxy, {"a.test/": "followed", "b.test/": "rolled", "moved.test/": 404, "never.test/": 503}
    )

    await stage.apply(ingress("web", {"moved.test/": "web"}, load_balance="ewma"))
    await serves(proxy, {"a.test/": 404, "moved.test/": "followed"})
    assert "team-a/web" not in await proxy.control.problems()


async def test_what_cannot_be_served_gets_503_on_its_route_alone(stage, lab):
    pod, local = await stage.app("web"), await lab.echo("local")
    bucket = {"resource": {"apiGroup": "example.com", "kind": "Bucket", "name": "files"}}
    broken = {"missing": "absent", "port": "web:81", "bucket": bucket, "local": f"lo:{local.port}"}
    routes = {f"a.test/{name}": target for name, target in broken.items()}
    protection = {
        NGINX + "configuration-snippet": "deny all;",
        NGINX + "enable-opentelemetry": "true",
    }
    await stage.apply(
        external("lo", "localhost", local.port),
        mixed := ingress("mixed", {"a.test/": "web", **routes}),
        ingress("admin", {"a.test/admin": "web"}),
    )
    proxy = await stage.run()
    await serves(proxy, {"a.test/": "web", "a.test/admin": "web", **dict.fromkeys(routes, 503)})
    told = await stage.told(mixed, "UnusableService")
    assert all(it in told for it in ("no Service team-a/absent", 'port "81"', "local to the proxy"))
    await stage.told(mixed, "UnsupportedBackend")
    assert local.seen == 0

    admin = await stage.apply(ingress("admin", {"a.test/admin": "web"}, annotations=protection))
    await stage.apply(service("absent"), endpoint_slice("absent", [pod]))
    await serves(proxy, {"a.test/": "web", "a.test/admin": 503, "a.test/missing": "web"})
    assert "configuration-snippet" in await stage.told(admin, "UnsupportedProtection")
    assert "enable-opentelemetry" in await stage.told(admin, "UnsupportedAnnotation")


async def test_text_in_paths_and_annotations_stays_text(stage):
    await stage.app("web")
    await stage.apply(ingress("plain", {"b.test/": "web"}))
    proxy = await stage.run()
    conf = (proxy.state / "proxy" / "nginx.conf").read_bytes()

    odd, marker = "/\"';{}$host", "x\r\nX-Marker: 1"
    routes = {f"ImplementationSpecific a.test{path}": "web" for path in (odd, f"/{marker}")}
    paths = await stage.apply(ingress("paths", routes))
    values = await stage.apply(
        ingress("values", {"c.test/": "web"}, health_check_host=marker, health_check_path=marker)
    )

    await serves(proxy, {"a.test/%22';%7B%7D$host": "web", "a.test/x": 404, "c.test/": 503})
    assert "\\r\\nX-Marker" in await stage.told(paths, "InvalidPath")
    assert "has a line break" in await stage.told(values, "InvalidAnnotation")
    assert await answer(proxy, "b.test/") == "web"
    assert "\nX-Marker" not in proxy.process.output()
    assert (proxy.state / "proxy" / "nginx.conf").read_bytes() == conf


async def test_each_ingress_gets_its_own_settings_over_the_defaults(stage, lab):
    pod, defaults = await stage.app("web"), lab.folder / "defaults.yaml"
    defaults.write_text("defaults: {timeouts: {read: 200ms}}")
    await stage.apply(
        ingress("hasty", {"hasty.test/": "web"}),
        ingress("patient", {"patient.test/": "web"}, read_timeout="1m"),
    )
    proxy = await stage.run("--defaults", defaults)

    patient = await proxy.hold(1, [pod], host="patient.test")
    assert (await proxy.request("/?hold=held", host="hasty.test")).status == 504
    pod.release()

    assert tally(await asyncio.gather(*patient)) == {"web": 1}
    assert set((await proxy.status())["backends"]) == {"team-a.web.80", "team-a.web.80.patient"}
