"""The controller towards the API server: status, Events, and outages."""

import asyncio

from e2e.harness.manifests import NGINX, endpoint_slice, ingress, manifest, service
from e2e.harness.stage import answer, serves
from e2e.harness.waiting import settles, until

OURS, THEIRS = {"ip": "203.0.113.7"}, {"ip": "203.0.113.99"}


async def shows(stage, subject, addresses):
    await settles(lambda: stage.addresses(subject), addresses)


async def test_ingresses_show_the_published_addresses_until_they_leave_the_class(stage, lab):
    balancer = service("edge", type="LoadBalancer")
    web, foreign = ingress("web", default="web"), ingress("foreign", default="web", of="other")
    await stage.apply(balancer, web, foreign, idle := ingress("idle", default="web"))
    await stage.api.set_status(foreign, {"loadBalancer": {"ingress": [OURS]}})
    url = (await lab.redis()).url
    flags = ("--publish-address", OURS["ip"], "--publish-service", "team-a/edge")
    control = await stage.control(url, *flags)
    await shows(stage, web, [OURS])

    both = [OURS, {"hostname": "lb.example.com"}]
    await stage.api.set_status(balancer, {"loadBalancer": {"ingress": both[1:]}})
    await shows(stage, web, both)
    await stage.api.set_status(web, {"loadBalancer": {"ingress": [THEIRS]}})
    await shows(stage, web, both)
    await stage.apply(ingress("web", default="web", of="other"))
    await shows(stage, web, [])

    await shows(stage, idle, both)
    await control.process.stop()
    await stage.api.set_status(web, {"loadBalancer": {"ingress": [THEIRS]}})
    await stage.apply(ingress("idle", default="web", of="other"))
    await stage.control(url, *flags)
    await shows(stage, idle, [])
    await shows(stage, await stage.apply(ingress("last", default="web")), both)
    assert [await stage.addresses(it) for it in (web, foreign)] == [[THEIRS], [OURS]]


async def test_only_the_publisher_writes_and_a_takeover_repeats_no_event(stage, lab):
    await stage.app("web")
    noisy = {NGINX + "made-up": "8m", NGINX + "enable-opentelemetry": "true"}
    web = await stage.apply(ingress("web", {"a.test/": "web"}, annotations=noisy))
    url = (await lab.redis()).url
    first = await stage.control(url, "--publish-address", OURS["ip"])
    await shows(stage, web, [OURS])
    second = await stage.control(url, "--publish-address", THEIRS["ip"])
    await second.reports("enable-opentelemetry")

    for index in range(20):
        await stage.apply(ingress("web", {f"a.test/{index}": "web"}, annotations=noisy))
    await stage.told(await stage.apply(ingress("later", default="absent")), "UnusableService")
    assert await stage.addresses(web) == [OURS]
    (event,) = await stage.events(web)
    assert (event["type"], event["count"]) == ("Warning", 1)
    assert all(name in event["message"] for name in noisy)

    await first.process.stop()
    await shows(stage, web, [THEIRS])

    async def renewed():
        return [it for it in await stage.events(web) if it != event]

    await until(renewed)
    assert len(await stage.events(web)) == 1


async def test_nothing_is_published_until_every_kind_is_listed_and_writes_hold_up_nothing(
    stage, lab
):
    await stage.app("web")
    rbac = "rbac.authorization.k8s.io"

    def may(*rules):
        rules = [{"apiGroups": ["*"], "verbs": verbs, "resources": it} for verbs, it in rules]
        return manifest(f"{rbac}/v1", "ClusterRole", "narrow", rules=rules)

    most = ["ingresses", "ingressclasses", "services", "secrets", "flowpolicies", "budgets"]
    await stage.apply(
        web := ingress("web", {"a.test/": "web", "b.test/": "absent"}),
        manifest("v1", "ServiceAccount", "narrow", "default"),
        may((["list", "watch"], most)),
        manifest(
            f"{rbac}/v1",
            "ClusterRoleBinding",
            "narrow",
            roleRef={"apiGroup": rbac, "kind": "ClusterRole", "name": "narrow"},
            subjects=[{"kind": "ServiceAccount", "name": "narrow", "namespace": "default"}],
        ),
    )
    redis, token = await lab.redis(), await stage.api.token("default", "narrow")
    control = await stage.control(redis.url, "--publish-address", OURS["ip"], token=token)
    await control.reports("cannot follow endpointslices: 403")
    assert "nothing is published" in await control.problems()
    assert not redis.client.exists("fairkeel:snapshot", "fairkeel:publisher")

    await stage.apply(may((["list", "watch"], [*most, "endpointslices"])))
    proxy = await lab.proxy(redis.url, workers=1)
    assert await answer(proxy, "a.test/") == "web"
    assert redis.client.xlen("fairkeel:changes") == 1

    await until(lambda: "cannot report on Ingress team-a/web (403" in control.process.output())
    await stage.apply(endpoint_slice("web", [await stage.pod("new")]))
    await serves(proxy, {"a.test/": "new"})

    await stage.apply(may((["*"], ["*"])))
    await shows(stage, web, [OURS])
    await stage.told(web, "UnusableService")


async def test_traffic_and_a_restart_outlast_the_api_server_and_missed_changes_arrive(stage):
    await stage.app("web")
    await stage.apply(ingress("web", {"a.test/": "web"}), gone := ingress("gone", default="web"))
    running, restarted = await asyncio.gather(stage.run(), stage.run())
    version = await running.version()

    async with running.load(2, "/?delay=0.02", host="a.test") as replies:
        stage.cluster.server.kill()
        await running.control.reports("no answer from")
        await restarted.process.stop()
        await restarted.up()
        await restarted.control.reports("nothing is published")
        assert await answer(restarted, "a.test/") == "web"

        await stage.cluster.up()
        await settles(running.control.problems, "")
        assert await running.version() == version
    assert {reply.status for reply in replies} == {200}

    await stage.api.delete(gone)
    await stage.apply(endpoint_slice("web", [await stage.pod("new")]))
    for proxy in (running, restarted):
        await serves(proxy, {"a.test/": "new", "b.test/": 404})
