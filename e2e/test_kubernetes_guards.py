"""What Ingresses take from Secrets, ConfigMaps and flags, and that a guard never fails open."""

import base64
import json

from e2e.harness.manifests import configmap, ingress, ingress_class, nginx, opaque_secret
from e2e.harness.stage import answer, serves
from e2e.harness.waiting import settles


async def admits(proxy, expected):
    """Waits until each of ann's passwords gets its status."""

    async def status(password):
        token = base64.b64encode(f"ann:{password}".encode()).decode()
        headers = {"Authorization": f"Basic {token}"}
        return (await proxy.request("/admin", host="a.test", headers=headers)).status

    async def statuses():
        return {password: await status(password) for password in expected}

    await settles(statuses, expected)


def users(text):
    return opaque_secret("users", {"auth": text})


async def test_a_guard_follows_its_secret_and_is_closed_without_a_usable_one(stage):
    await stage.app("web")
    pod = await stage.app("admin")
    guard = nginx(auth_type="basic", auth_secret="users", custom_headers="team-a/headers")
    admin = ingress("admin", {"a.test/admin": "admin"}, annotations=guard)
    await stage.apply(ingress("web", {"/": "web"}), admin)
    proxy = await stage.run()
    workers = await proxy.worker_pids()
    assert await answer(proxy, "a.test/admin") == 503
    assert "no Secret team-a/users" in await stage.told(admin, "MissingSecret")
    assert pod.seen == 0

    await stage.apply(configmap("headers", {"X-Team": "staff"}), users("ann:{PLAIN}first-word"))
    await admits(proxy, {"first-word": 200, "second-word": 401})
    assert (await proxy.request("/admin", host="a.test")).headers["X-Team"] == "staff"
    await stage.apply(users("ann:{PLAIN}second-word"))
    await admits(proxy, {"first-word": 401, "second-word": 200})

    await stage.apply(users("ann:third-word"))
    await admits(proxy, {"second-word": 503})
    await stage.told(admin, "InvalidSecret")
    told = [await proxy.status(), await proxy.control.status(), await stage.events(admin)]
    assert "-word" not in proxy.process.output() + json.dumps(told)

    await stage.apply(users("ann:{PLAIN}first-word"))
    await admits(proxy, {"first-word": 200})
    await stage.api.delete(users(""))
    await admits(proxy, {"first-word": 503})
    assert await proxy.worker_pids() == workers


async def test_a_bad_guard_closes_patterns_and_aliases_and_nothing_else(stage):
    await stage.app("web")
    await stage.app("api")
    routes, own = {"a.test/v[0-9]+/": "api"}, nginx(use_regex="true", server_alias="b.test")
    await stage.apply(ingress("web", {"/": "web"}), ingress("api", routes, annotations=own))
    proxy = await stage.run()
    await serves(proxy, {"a.test/V1/x": "api", "b.test/v2/": "api", "a.test/v/": "web"})

    bad = own | nginx(allowlist_source_range="10.0.0.0/33")
    api = await stage.apply(ingress("api", routes, annotations=bad))
    await serves(proxy, {"a.test/V1/x": 503, "b.test/v2/": 503, "a.test/v/": "web"})
    await stage.told(api, "Closed")


async def test_a_server_snippet_closes_its_whole_host_and_no_other(stage):
    await stage.app("web")
    routes = {"a.test/admin": "web"}
    await stage.apply(ingress("web", {"a.test/": "web", "b.test/": "web"}))
    proxy = await stage.run()
    await serves(proxy, {"a.test/admin": "web", "a.test/": "web", "b.test/": "web"})

    snippet = nginx(server_snippet="deny all;")
    admin = await stage.apply(ingress("admin", routes, annotations=snippet))
    await serves(proxy, {"a.test/admin": 503, "a.test/": 503, "b.test/": "web"})
    assert "server-snippet" in await stage.told(admin, "UnsupportedProtection")

    await stage.apply(ingress("admin", routes))
    await serves(proxy, {"a.test/admin": "web", "a.test/": "web", "b.test/": "web"})


async def test_nothing_is_published_without_the_configmap_and_its_guards_outlive_it(stage, lab):
    pod, redis = await stage.app("web"), await lab.redis()
    await stage.app("rest", "team-b")
    await stage.apply(ingress("web", {"a.test/": "web"}))
    flags = ("--configmap", "team-b/nginx", "--default-backend-service", "team-b/rest")
    control = await stage.control(redis.url, *flags)
    await control.reports("ConfigMap team-b/nginx: --configmap: it does not exist")
    assert (await control.request("/readyz")).status == 503
    assert "published snapshot" not in control.process.output()

    def settings(allowed):
        data = {"whitelist-source-range": allowed, "enable-brotli": "true"}
        return configmap("nginx", data, "team-b")

    await stage.apply(settings("10.0.0.0/8"))
    proxy = await lab.proxy(redis.url, workers=1)
    assert [await answer(proxy, url) for url in ("a.test/", "b.test/")] == [403, 403]
    assert pod.seen == 0
    await control.reports("enable-brotli")
    await settles(lambda: mentions(stage, settings(""), "enable-brotli"), True)

    await stage.apply(settings("127.0.0.0/8"))
    await serves(proxy, {"a.test/": "web", "b.test/": "rest"})
    await stage.apply(settings("10.0.0.0/8"))
    await serves(proxy, {"a.test/": 403})
    await stage.api.delete(settings(""))
    await control.reports("stays in force")
    open_to_us = nginx(allowlist_source_range="127.0.0.0/8")
    await stage.apply(ingress("later", {"c.test/": "web"}, annotations=open_to_us))
    await serves(proxy, {"c.test/": "web", "a.test/": 403})


async def mentions(stage, subject, text):
    return any(text in event["message"] for event in await stage.events(subject))


async def test_another_controllers_class_is_served_and_its_status_left_alone(stage):
    await stage.app("web")
    theirs = [{"ip": "192.0.2.1"}]
    named = ingress("named", {"a.test/": "web", "a.test/x": "absent"}, of="nginx")
    unnamed = ingress("unnamed", {"b.test/": "web"}, of=None)
    await stage.apply(named, unnamed, ingress("other", {"c.test/": "web"}, of="other"))
    await stage.apply(ingress_class("nginx", "k8s.io/ingress-nginx", default=True))
    await stage.api.set_status(named, {"loadBalancer": {"ingress": theirs}})
    proxy = await stage.run("--also-serve-class", "nginx", "--publish-address", "192.0.2.2")
    await serves(proxy, {"a.test/": "web", "b.test/": "web", "c.test/": 404})

    await stage.told(named, "UnusableService")
    own = await stage.apply(ingress("own", {"d.test/": "web"}))
    await settles(lambda: stage.addresses(own), [{"ip": "192.0.2.2"}])
    assert [await stage.addresses(it) for it in (named, unnamed)] == [theirs, []]
