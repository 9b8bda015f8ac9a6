"""Which schema, level and flow a request gets, and that `fairkeel explain` says the same."""

import base64
import json
import re
from pathlib import Path

from e2e.harness.admission import holds, level, levels_of, one_level, policed, shows
from e2e.harness.control import backend
from e2e.harness.lines import Line
from e2e.harness.ports import free_port
from e2e.harness.process import FAIRKEEL
from e2e.harness.waiting import settles, until

EXAMPLE = Path(__file__).parent.parent / "conf/examples/model-pool.yaml"
HASH = "#[0-9a-f]{12}"

MATCHES = {
    "method": [{"methods": ["put", "DELETE"]}],
    "host": [{"hosts": ["shop.test", "*.wild.test"]}],
    "prefix": [{"pathPrefix": ["/export", "/café/"]}],
    "regex": [{"pathRegex": r"^/users/\d+$"}],
    "range": [{"sourceRanges": ["127.0.0.4/31", "::1"]}],
    "equals": [{"headers": {"X-Plan": ["free", "trial"]}}],
    "contains": [{"headers": {"X-Groups": {"contains": "ops"}}}],
    "pattern": [{"headers": {"User-Agent": {"regex": "(?i)^curl/"}}}],
    "hop": [{"headers": {"X-Forwarded-For": {"regex": r"10\.0\.0\.2$"}}}],
    "present": [{"headers": {"X-Debug": {"present": True}, "X-Quiet": {"present": False}}}],
    "all-or": [{"methods": ["POST"], "pathPrefix": "/all"}, {"pathPrefix": "/or"}],
    "negated": [{"pathPrefix": "/not", "not": {"methods": ["GET"], "not": {"hosts": ["n.test"]}}}],
}
# The schema, then the request's line and headers, and perhaps the address that it comes from.
REQUESTS = [
    ("method", "PUT /"),
    ("catch-all", "GET /"),
    ("host", "GET /", "Host: SHOP.test.:8080"),
    ("host", "GET /", "Host: a.wild.test"),
    ("catch-all", "GET /", "Host: a.b.wild.test"),
    ("prefix", "GET /export"),
    ("prefix", "GET /a/..//%65xport/1?x"),
    ("prefix", "GET /caf%C3%A9"),
    ("catch-all", "GET /exports"),
    ("regex", "GET /users/%312?x"),
    ("catch-all", "GET /users/12/a"),
    ("range", "GET / 127.0.0.5"),
    ("range", "GET / ::1"),
    ("catch-all", "GET / 127.0.0.6"),
    ("equals", "GET /", "x-plan:   trial  "),
    ("catch-all", "GET /", "X-Plan: Free"),
    ("catch-all", "GET /", "X_Plan: free"),
    ("catch-all", "GET /", "X-Plan: pro", "X-Plan: free"),
    ("contains", "GET /", "X-Groups: dev, ops ,hr"),
    ("contains", "GET /", "X-Groups: dev", *["X-Other: 1"] * 110, "X-Groups: ops"),
    ("catch-all", "GET /", "X-Groups: devops"),
    ("pattern", "GET /", "User-Agent: Curl/8"),
    ("hop", "GET /", "X-Forwarded-For: 10.0.0.1", "X-Forwarded-For: 10.0.0.2"),
    ("present", "GET /", "X-Debug:"),
    ("catch-all", "GET /", "X-Debug: 1", "X-Quiet: 1"),
    ("all-or", "POST /all"),
    ("all-or", "GET /or"),
    ("catch-all", "GET /all"),
    ("negated", "POST /not"),
    ("negated", "GET /not", "Host: n.test"),
    ("catch-all", "GET /not"),
    ("equals", "PUT /", "X-Plan: free"),  # by name
    ("regex", "PUT /users/1", "X-Plan: free"),  # by precedence
]

LOGIN = "Authorization: Basic " + base64.b64encode(b"s3cret:password").decode()
BEARER = {"key": "header:Authorization", "pattern": r"^Bearer (\w+)\."}
# The key, a request's query and headers, and its flow as it is shown with showFlowKeys.
KEYS = [
    ("ip", "", (), "127.0.0.9"),
    ("host", "", ("Host: Shop.Test:80",), "shop.test"),
    ("path", "", (), "/2"),
    ("user", "", (LOGIN,), "s3cret"),
    ("user", "", ("Authorization: Bearer s3cret",), "-"),
    ("header:X-User", "", ("x-user: s3cret",), "s3cret"),
    ("header:X-User", "", ("X-User: s3cret é",), rf"s3cret\?\?\?{HASH}"),
    ("header:X-User", "", (f"X-User: s3cret{'x' * 9000}",), f"s3cretx{{58}}{HASH}"),
    ("header:X-User", "", (), "-"),
    ("cookie:id", "", ("Cookie: sid=1", "Cookie: a=2; id=s3cret"), "s3cret"),
    ("query:id", "&sid=1&id=s%33cret", (), "s3cret"),
    (BEARER, "", ("Authorization: Bearer s3cret.signature",), "s3cret"),
    (BEARER, "", ("Authorization: Bearer s3cret",), "-"),
    (["ip", "header:X-Org", "header:X-User"], "", ("X-User: s3cret",), "127.0.0.9 - s3cret"),
]


async def explain(proxy, method, target, headers=(), source="127.0.0.1"):
    body = {"method": method, "url": target, "headers": headers, "clientIp": source}
    reply = await proxy.control.request("/v1/explain", method="POST", json=body)
    assert reply.status == 200, reply.body
    return reply.echo


async def command(lab, proxy, *words):
    process = lab.process([*FAIRKEEL, *words, "--admin", proxy.control.address]).start()
    assert await process.exited() == 0, process.output()
    return process.output()


def named(reply):
    return [reply.headers.get(f"X-Fairkeel-{it}") for it in ("Flow-Schema", "Priority-Level")]


async def test_every_kind_of_match_and_explain_agrees(lab):
    echo, v6 = await lab.echo("A"), f"[::1]:{free_port()}"
    schemas = [
        {"name": name, "priorityLevel": "web", "match": match}
        | ({"matchingPrecedence": 1} if name == "regex" else {})
        for name, match in MATCHES.items()
    ]
    policy = {"seats": 10, "priorityLevels": {"web": {}}, "flowSchemas": schemas}
    proxy = await lab.run(policed([echo], policy), "--listen", v6)

    for schema, first, *headers in REQUESTS:
        method, target, source, *_ = [*first.split(), "127.0.0.1"]
        line = await Line.open(lab, v6 if ":" in source else proxy.address, source)
        reply = await line.send(target, *headers, method=method).reply()
        told = (await explain(proxy, method, target, headers, source))["admission"]

        expected = [schema, schema if schema == "catch-all" else "web"]
        assert (reply.status, named(reply)) == (200, expected), (first, headers)
        assert [told["schema"], told["level"]] == expected, (first, headers)


async def test_every_kind_of_key_and_secrets_are_hashed_unless_asked_for(lab):
    echo = await lab.echo("A")
    names = [str(number) for number in range(len(KEYS))]
    policy = {
        "seats": 100,
        "priorityLevels": {name: level(1) for name in names},
        "flowSchemas": [
            {"name": it, "priorityLevel": it, "fairBy": key, "match": [{"pathPrefix": f"/{it}"}]}
            for it, (key, *_) in zip(names, KEYS, strict=True)
        ],
    }
    proxy = await lab.run(policed([echo], policy))

    async def flows_in(read):
        levels = await read()
        return [[flow["key"] for flow in levels.get(it, {}).get("flows", [])] for it in names]

    async def of_fleet():
        return (await proxy.control.status())["policies"].get("shop", {}).get("levels", {})

    async def send_all():
        """Returns the flows, on which explain and both status documents agree."""
        echo.release()
        told = []
        for name, (_, query, headers, _) in zip(names, KEYS, strict=True):
            target = f"/{name}?hold=x{query}"
            (await Line.open(lab, proxy.address, "127.0.0.9")).send(target, *headers)
            answer = await explain(proxy, "GET", target, headers, "127.0.0.9")
            told.append(answer["admission"]["flow"])
        await holds(echo, x=len(KEYS))
        for read in (lambda: levels_of(proxy), of_fleet):
            await settles(lambda read=read: flows_in(read), [[flow] for flow in told])
        return told

    hashed = await send_all()
    for flow, (*_, shown) in zip(hashed, KEYS, strict=True):
        assert re.fullmatch(re.sub("s3cret.*", HASH, shown), flow)
    printed = await command(lab, proxy, "status")
    assert f"flow {hashed[5]}: 1 held, 0 waiting" in printed
    assert "s3cret" not in printed + json.dumps(await proxy.status()) + proxy.process.output()

    await proxy.apply(policed([echo], policy | {"showFlowKeys": True}))
    for flow, (*_, shown) in zip(await send_all(), KEYS, strict=True):
        assert re.fullmatch(shown, flow)


async def test_explain_knows_what_the_proxy_answers_by_itself(lab):
    echo = await lab.echo("A")
    config = {
        "version": 1,
        "routes": [{"path": "/api", "backend": "api"}, {"path": "/empty", "backend": "empty"}],
        "backends": {"api": backend([echo]), "empty": backend([])},
    }
    proxy = await lab.run(config)

    for target, status in {"/api": 200, "/%ff": 404, "/api/%2e%2e/x": 400, "/empty": 503}.items():
        told = await explain(proxy, "GET", target)
        assert (told["status"] or 200, told["admission"]) == (status, None)
        assert (await proxy.request(target)).status == status
    assert echo.seen == 1


async def test_response_headers_can_be_switched_off(lab):
    echo = await lab.echo("A")
    policy = {"seats": 1, "responseHeaders": False, **one_level(queueLengthLimit=0)}
    proxy = await lab.run(policed([echo], policy))
    (held,) = await proxy.hold(1, [echo])

    refused = await proxy.request()
    echo.release()

    assert (refused.status, (await held).status) == (429, 200)
    assert "Retry-After" in refused.headers
    assert not [it for it in (*refused.headers, *(await held).headers) if "fairkeel" in it.lower()]


async def test_the_model_pool_example(lab):
    a, b = echoes = await lab.echoes("AB")
    endpoints = f"- {a.address}\n      - {b.address}"
    proxy = await lab.run(EXAMPLE.read_text().replace("- models.internal:8000", endpoints))

    def chat(tag, user, **headers):
        proxy.begin(f"/v1/chat?stream=2&hold={tag}", headers={"X-User": user, **headers})

    async def generating(**expected):
        await settles(lambda: {tag: a.held(tag) + b.held(tag) for tag in expected}, expected)

    for user in "aabcdefg":
        chat("free", user)
    await shows(proxy, "free", "models", nominal=2, held=6, waiting=2)
    for user in "xyz":
        chat("paid", user, **{"X-Plan": "pro"})
    await shows(proxy, "paid", "models", nominal=7, reserved=2, held=2, waiting=1)
    await generating(free=6, paid=2)
    assert [echo.peak for echo in echoes] == [4, 4]

    await until(lambda: a.release("free", count=1))
    await generating(free=5, paid=3)
    assert named(await proxy.request("/v1/models")) == ["listing", "listing"]

    words = ("explain", "POST", "http://llm.test/v1/chat", "-H", "X-Plan: pro", "-H", "X-Org: acme")
    told = await command(lab, proxy, *words)
    assert re.search(f"Schema   paid .width 1.\nLevel    paid\nFlow     {HASH} -\n", told)
