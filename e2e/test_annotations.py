"""Annotations and ConfigMap keys, from the API server to what clients and backends see."""

import asyncio

from e2e.harness.manifests import NGINX, configmap, ingress, nginx
from e2e.harness.showcase import access, balancing, proxying, routing, settings
from e2e.harness.showcase.scene import Scene
from e2e.harness.waiting import until
from fairkeel.sources.kubernetes.annotations import OURS
from fairkeel.sources.kubernetes.annotations.table import ANNOTATIONS, KEYS, OUR_ROWS, THEIR_ROWS

CASES = [*routing.CASES, *proxying.CASES, *balancing.CASES, *access.CASES]

_BREAKOUT = "\"'; add_header X-Marker 1 always; } location /x { return 418; #"
HOSTILE = [
    f"/{_BREAKOUT}",
    f"https://a.test/{_BREAKOUT.replace(' ', '')}$host",
    "https://a.test/\r\nX-Marker: 1",
    "X-A: ${x}$\nX-B",
]
# With these, every other annotation is read.
ENABLING = {
    "rewrite-target": "/",
    "affinity": "cookie",
    "enable-cors": "true",
    "limit-rps": "1000",
    "canary": "true",
    "canary-by-header": "X-Try",
    "auth-type": "basic",
    "auth-url": "http://AUTH/oauth2/auth",
    "auth-signin": "/in",
    "auth-cache-key": "$host",
    "auth-tls-secret": "clients",
    "permanent-redirect": "/",
    "temporal-redirect": "/",
}


def test_every_row_that_has_an_effect_has_a_case():
    shown = {
        name for it in (*CASES, *settings.CASES) for name in (*it.annotations, *(it.canary or ()))
    }
    rows = [it for it in THEIR_ROWS if it.has_effect]
    wanted = {NGINX + name for it in rows for name in it.names}
    # Our others are a file's backend fields, one for one.
    wanted |= {OURS + it.name for it in OUR_ROWS if it.field.startswith("route.")}
    assert wanted - shown == set()
    assert {it.key for it in rows if not it.name} - settings.SETTINGS.keys() == set()


async def test_every_supported_annotation_is_at_work(stage):
    scene = await Scene(stage).start(CASES)
    failures = await scene.failures()
    assert not failures, failures


async def test_ingresses_inherit_the_configmap(stage):
    scene = await Scene(stage).start(settings.CASES, settings.SETTINGS)
    failures = await scene.failures()
    assert not failures, failures


def hostile_annotations(text):
    """A set for each name that could close or answer the route, and so hide what others do."""
    rest = {NGINX + name: text for name, it in ANNOTATIONS.items() if not it.guards}
    groups = ("rewrite-target", "affinity", "enable-cors", "limit-rps")
    yield rest
    yield rest | {NGINX + name: ENABLING[name] for name in groups}
    yield {NGINX + name: text for name in ANNOTATIONS}
    yield {OURS + it.name: text for it in OUR_ROWS if it.field.startswith("backend.")}
    yield {f"{OURS}{side}-headers": f"X-A: {text!a}" for side in ("request", "response")}
    yield nginx(custom_headers="odd", auth_url=ENABLING["auth-url"], auth_proxy_set_headers="odd")
    for name, row in ANNOTATIONS.items():
        if row.has_effect and (row.guards or name.startswith("auth-")):
            needed = {"auth-url": ENABLING["auth-url"]} if row.key.startswith("global-") else {}
            needed |= {it: ENABLING[it] for it in row.needs[:1]}
            needed |= {"auth-secret": "user-file"} if "auth-type" in needed else {}
            yield {NGINX + k: it for k, it in (needed | {name: text}).items()}


async def test_no_text_becomes_a_directive_or_a_header_of_its_own(stage):
    scene = await Scene(stage).start([])
    proxy, visits = scene.proxy, []
    scene.apps["web"].on_request = visits.append
    (conf,) = proxy.state.rglob("nginx.conf")
    before = conf.read_bytes(), await proxy.worker_pids()

    sets = [scene.filled(it) for text in HOSTILE for it in hostile_annotations(text)]
    objects = [
        ingress(f"i{n}", {f"i{n}.test/": "web"}, annotations=it) for n, it in enumerate(sets)
    ]
    for n, text in enumerate(HOSTILE):
        split = {NGINX + name: text for name in ANNOTATIONS if name.startswith("canary-")}
        for m, more in enumerate(({}, nginx(canary_by_header="X-Try"))):
            annotations = split | nginx(canary="true") | more
            routes = {f"i{len(sets) // len(HOSTILE) * n + m}.test/": "web"}
            objects.append(ingress(f"canary-{n}-{m}", routes, annotations=annotations))
    named = dict.fromkeys(("add-headers", "proxy-set-headers"), "team-a/odd")
    await stage.apply(
        configmap("odd", {f"X-Odd-{n}": text for n, text in enumerate(HOSTILE)}),
        configmap("nginx", {k: HOSTILE[0] for k, it in KEYS.items() if not it.guards} | named),
    )
    await asyncio.gather(*map(stage.apply, objects))

    async def all_served():
        found = [await proxy.request("/x", host=f"i{n}.test") for n in range(len(sets))]
        is_inherited = all("X-Odd-0" in it.headers for it in found if it.name)
        return is_inherited and all(it.status != 404 for it in found) and found

    replies = await until(all_served)
    assert {200, 503} <= {it.status for it in replies} <= {200, 301, 302, 400, 401, 403, 503}
    got = [it.headers for it in (*replies, *scene.auth.calls, *visits)]
    assert not [it for it in got if "x-marker" in it]
    assert visits[-1].headers["x-odd-0"] == HOSTILE[0]
    assert (conf.read_bytes(), await proxy.worker_pids()) == before

    broken = nginx(permanent_redirect="https://a.test/\r\nX-Marker: 1")
    index = sets.index(broken)
    assert (replies[index].status, replies[index].headers.get("Location")) == (503, None)
    assert "line break" in await stage.told(objects[index], "InvalidAnnotation")
