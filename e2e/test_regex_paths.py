"""Regex paths and rewrites, judged by what backends saw."""

import json

from e2e.harness.control import backend
from e2e.harness.waiting import settles
from fairkeel.model.build import build
from fairkeel.model.snapshot import FORMAT, digest_of, render
from fairkeel.store.snapshots import HASH_KEY, Head


def regex(path, **fields):
    return {"path": path, "pathType": "Regex", **fields}


def config_of(echo, routes):
    """The backend is told the name of the route that it serves."""
    return {
        "version": 1,
        "routes": [
            {"host": "shop.test", "backend": "api", "requestHeaders": {"X-Route": name}} | route
            for name, route in routes.items()
        ],
        "backends": {"api": backend([echo])},
    }


async def seen(proxy, target, headers=""):
    status, body = await proxy.raw(f"GET {target} HTTP/1.0\r\nHost: shop.test\r\n{headers}\r\n")
    return json.loads(body) if status == 200 else status


async def routes_of(proxy, targets):
    echoes = {target: await seen(proxy, target) for target in targets}
    return {k: it if isinstance(it, int) else it["headers"]["x-route"] for k, it in echoes.items()}


async def test_patterns_and_prefixes_are_tried_by_length_after_exact_paths(lab):
    odd = "/a\"b';{c}$d"
    routes = {
        "admin": {"path": "/admin", "pathType": "Exact"},
        "folder": {"path": "/abc/"},
        "exact-folder": {"path": "/xyz/", "pathType": "Exact"},
        "odd": {"path": odd},
        "api": {"path": "/api"},
        "tie": regex("/ap."),
        "version": regex("/api/v[0-9]+(/|$)"),
        "deep": {"path": "/api/v1/very/deep/path"},
        "one": {"path": "/api/v1/x", "pathType": "Exact"},
        "caseless": regex("(?i)/Docs/"),
        "either": regex("/left|/right"),
        "secret": regex(r"/api/.*\.key$"),
        "slow": regex("/api/(a+)+$"),
        "accent": regex("/café x"),
    }
    routes |= {f"many-{n}": regex(f"(?i)/many/{n}/([a-z]+)$") for n in range(1100)}
    proxy = await lab.run(config_of(await lab.echo("api"), routes))
    expected = {
        # A pattern on the host changes nothing for its other paths.
        "/admin": "admin",
        "/admin/x": 404,
        "/ADMIN": 404,
        "/abc": "folder",
        "/xyz": 404,
        f"{odd}/x": "odd",
        "/api/other": "api",
        "/apples": "tie",
        "/api/v12": "version",
        "/api/%76%31//y?z": "version",
        "/API/v1": 404,
        "/x/api/v1": 404,
        "/api/v1/very/deep/path/x": "deep",
        "/api/v1/x": "one",
        "/dOCS/x": "caseless",
        "/right/x": "either",
        "/x/right": 404,
        "/api/a%0Ab.key": "secret",
        "/api/aaa": "slow",
        "/api/aaa!": "api",
        f"/api/{'a' * 60}!": 503,
        f"/docs/{'x' * 8186}": "caseless",
        f"/docs/{'x' * 8187}": 503,
        "/caf%C3%A9%20x": "accent",
        "/MANY/0/a": "many-0",
        "/many/1099/a": "many-1099",
        "/many/1099/1": 404,
    }

    assert await routes_of(proxy, expected) == expected
    assert "gave up" in await proxy.problem("route shop.test/api/(a+)+$")


async def test_rewrites_keep_escapes_and_let_no_client_reshape_the_target(lab):
    routes = {
        "strip": regex("(?i)/strip(/|$)(.*)", rewrite="/$2"),
        "fixed": {"path": "/fixed", "rewrite": "/new place"},
        "own": {"path": "/own", "rewrite": {"to": "$2/$1$3", "pattern": r"/(\d+)-(\w+)$"}},
        "query": regex("/query/(.*)", rewrite="/find?q=$1"),
        "drop": {"path": "/drop", "rewrite": "/clean?"},
        "glued": regex("/glued(.*)", rewrite="/public/$1"),
        "header": {"path": "/header", "rewrite": "/t/$http_x_tenant/data?t=$http_x_tenant"},
        "whole": {"path": "/whole", "rewrite": "/v2$request_uri"},
        "slow": {"path": "/slow", "rewrite": {"to": "/", "pattern": "(a+)+$"}},
    }
    proxy = await lab.run(config_of(await lab.echo("api"), routes))
    long = "x" * 4000
    expected = {
        ("/strip", ""): "/",
        ("/STRIP/a/b?x=%2F&y", ""): "/a/b?x=%2F&y",
        ("/%73trip/a%2Fb%20c%3F%23%25/caf%c3%A9", ""): "/a%2Fb%20c%3F%23%25/caf%c3%A9",
        ("//strip///a//%2F/b", ""): "/a//%2F/b",
        ("/x/../strip/a%2Fb/./c?q", ""): "/a%2Fb/c?q",
        ("/strip/a%0D%0AX-Marker:%201", ""): "/a%0D%0AX-Marker:%201",
        ("/fixed/below?a=1", ""): "/new%20place?a=1",
        ("/own/x/1%32-ab", ""): "/ab/1%32",
        (f"/own/{long}/1-a", ""): "/a/1",
        ("/own/no%2Fmatch?a", ""): "/own/no%2Fmatch?a",
        ("/query/a&admin=1+%41?page=2", ""): "/find?q=a%26admin%3D1%2B%41&page=2",
        ("/drop?a=1", ""): "/clean",
        ("/glued../secret", ""): 400,
        ("/glued%2e%2E/secret", ""): 400,
        ("/header", "a?b=1&c#d e%"): "/t/a%3Fb=1&c%23d%20e%25/data?t=a%3Fb%3D1%26c%23d%20e%25",
        ("/header", ".."): 400,
        ("/header", "a%2F%2e%2e"): 400,
        ("/whole/a%2Fb?x=1", ""): "/v2/whole/a%2Fb?x=1",
        (f"/slow/{'a' * 60}!", ""): 503,
    }

    targets = {}
    for target, tenant in expected:
        echo = await seen(proxy, target, f"X-Tenant: {tenant}\r\n")
        targets[target, tenant] = echo if isinstance(echo, int) else echo["target"]
    assert targets == expected


async def test_a_pattern_that_a_proxy_cannot_compile_closes_its_route_alone(lab):
    echo, redis = await lab.echo("api"), await lab.redis()
    routes = {
        "all": {"path": "/"},
        "broken": regex("/admin/(BROKEN)"),
        "longer": regex("/admin/public/[a-z]+"),
        "rewritten": {"path": "/old", "rewrite": {"to": "/", "pattern": "(BROKEN)"}},
    }
    sound = render(build(config_of(echo, routes))[0]).parts

    def publish(parts):
        head = Head(FORMAT, 1, digest_of(parts), "test").encode()
        redis.client.hset(HASH_KEY, mapping={"head": head, **parts})

    publish({name: text.replace("BROKEN)", "BROKEN") for name, text in sound.items()})
    proxy = await lab.proxy(redis.url)
    expected = {"/": "all", "/administer": "all", "/ADMIN/x": "all", "/admin/public/x": "longer"}
    expected |= {"/admin/x": 503, "/old": 503}

    await settles(lambda: routes_of(proxy, expected), expected)
    assert "missing" in await proxy.problem("route shop.test/admin/(BROKEN")
    assert (await proxy.problem("route shop.test/old")).startswith("rewrite: ")
