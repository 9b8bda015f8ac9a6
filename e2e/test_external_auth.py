"""Routes that ask an authentication service."""

import asyncio
import hashlib
import json
from urllib.parse import quote

import grpc
import pytest

from e2e.harness.admission import by_path, finish, is_at_rest, level, levels_of, shows
from e2e.harness.auth import REFRESHED, AuthService, session
from e2e.harness.configs import USER, guarded
from e2e.harness.control import backend
from e2e.harness.extension import start
from e2e.harness.http2 import Http2
from e2e.harness.rpc import RpcBackend, RpcClient
from e2e.harness.tls import issue, run_tls
from e2e.harness.waiting import settles, until


@pytest.fixture
async def auth(lab):
    return lab.keep(await AuthService().start())


def repeated(target, *lines):
    return "\r\n".join((f"GET {target} HTTP/1.0", *lines, "", ""))


async def test_the_service_hears_the_truth_and_its_verdict_holds(lab, auth):
    echo = await lab.echo("A")
    own = {
        "url": auth.url + "/$http_x_tenant?for=$escaped_request_uri",
        "method": "post",
        "requestRedirect": "https://$host/back",
        "requestHeaders": {"X-Team": "$arg_team", "Cookie": "", "Host": "auth.test"},
    }
    names = {"responseHeaders": [USER, "X-Groups", "Cookie", "Via", "Authorization"]}
    config = guarded(echo, auth, app={}, own=own, names=names, always={"alwaysSetCookie": True})
    jumps = {"buffering": {"request": False, "response": True}}
    jumps["errorPages"] = {"backend": "api", "statuses": [403, 418]}
    (route,) = guarded(echo, auth, jumps={"alwaysSetCookie": True})["routes"]
    config["routes"] += [route | jumps, *guarded(auth, auth, cookies={})["routes"]]
    config["routes"][-1]["backend"], config["backends"]["auth"] = "auth", backend([auth])
    proxy = await lab.run(config, workers=2)

    body, lies = b"x" * 300_000, ("X-Original-URL", "X-Forwarded-Uri", "X-Real-IP", "X-Scheme")
    headers = session("ann", **dict.fromkeys(lies, "lie"), Expect="100-continue")
    seen = (
        await proxy.request(
            "/x/../app?a=1", method="POST", host="shop.test:81", headers=headers, data=body
        )
    ).echo
    assert seen["body_sha256"] == hashlib.sha256(body).hexdigest()
    assert seen["headers"][USER.lower()] == "ann"
    (call,) = auth.calls
    assert (call.method, call.target, call.body) == ("GET", "/oauth2/auth", b"")
    assert "lie" not in call.headers.values()
    expected = {
        "Host": "127.0.0.1",
        "X-Original-URL": "http://shop.test:81/app?a=1",
        "X-Original-Method": "POST",
        "X-Auth-Request-Redirect": "/app?a=1",
        "X-Forwarded-For": "127.0.0.1",
        "X-Request-ID": seen["headers"]["x-request-id"],
    }
    assert {name: call.headers[name] for name in expected} == expected

    headers = session("ann", **{"X-Tenant": "a b"})
    assert (await proxy.request("/own?team=t", host="shop.test", headers=headers)).status == 401
    call = auth.calls[-1]
    assert (call.method, call.target) == ("POST", "/oauth2/auth/a%20b?for=%2Fown%3Fteam%3Dt")
    assert [call.headers[it] for it in ("X-Team", "Host", "X-Auth-Request-Redirect")] == [
        "t",
        "auth.test",
        "https://shop.test/back",
    ]
    assert (await proxy.request("/own", headers={"X-Tenant": "../../ping"})).status == 400
    assert (await proxy.request("/app", host="shop.test:1@open.test")).status == 400

    forged = [
        f"{name}: forged" for name in (USER, USER.upper(), "x-groups", "X-Groups", "X_Groups")
    ]
    forged += ["Via: forged", "via: forged", "Authorization: forged"]
    given = ["X-Mock-Header: Via: given", "Cookie: a=forged", "Cookie: _oauth2_proxy=bo"]
    _, answer = await proxy.raw(repeated("/names", "X-Mock-Status: 200", *forged, *given))
    assert b"forged" not in answer
    assert json.loads(answer)["headers"]["via"] == "given"

    async def outcome(target, status, **headers):
        headers |= {"X-Mock-Status": str(status), "X-Mock-Refresh": "1"}
        reply = await proxy.request(target, headers=headers)
        return reply.status, reply.headers.getall("Set-Cookie", [])

    before = echo.seen
    assert (await proxy.request("/app")).headers["WWW-Authenticate"] == "Bearer"
    assert await outcome("/app", 401) == (401, [])
    assert await outcome("/app", 403) == (403, [])
    assert await outcome("/always", 401) == (401, REFRESHED)
    assert await proxy.problem("externalAuth /app") == ""
    for status in (302, 404, 503):
        assert await outcome("/app", status) == (500, [])
        assert f"answered {status}" in await proxy.problem("externalAuth /app")
    assert echo.seen == before
    assert await outcome("/app", 200) == (200, REFRESHED)
    assert await outcome("/app?status=404", 200) == (404, [])
    assert await outcome("/always?status=404", 200) == (404, REFRESHED)
    both = await outcome("/cookies", 200, **{"X-Mock-Header": "Set-Cookie: own=1"})
    assert both == (200, [*REFRESHED, "own=1"] * 2)

    # These go on in other locations of nginx.
    before = len(auth.calls)
    assert await outcome("/jumps", 200) == (200, REFRESHED)
    assert await outcome("/jumps?status=418", 200) == (200, REFRESHED)
    assert await outcome("/jumps", 403) == (200, REFRESHED)
    seen = (await proxy.request("/jumps", method="POST", headers=session("ann"), data=body)).echo
    assert seen["body_sha256"] == hashlib.sha256(body).hexdigest()
    assert len(auth.calls) == before + 4
    await settles(lambda: proxy.counts([echo]), [0])


async def test_signing_in_through_the_routes_own_host_in_every_protocol(lab, auth, tmp_path):
    echo, rpc = await lab.echo("A"), lab.keep(await RpcBackend("R").start())
    dns, log = await lab.dns(), tmp_path / "access.log"
    dns.records = {name: ["127.0.0.1"] for name in ("shop.test", "a.apps.test", "other.test")}
    certificates = [issue(tmp_path, "shop", "shop.test", "*.apps.test")]
    backends = {"api": backend([echo]), "auth": backend([auth])}
    backends["rpc"] = backend([rpc], protocol="grpc")
    config = {"version": 1, "routes": [{"backend": name, "path": f"/{name}"} for name in backends]}
    config["backends"] = backends
    flags = "--resolver", dns.address, "--access-log", log
    proxy = await run_tls(lab, config, *flags, certificates=certificates)
    port = proxy.tls_address.split(":")[1]
    usual = {
        "url": f"https://$host:{port}/oauth2/auth",
        "signIn": "https://$host/oauth2/start?rd=$escaped_request_uri",
        "responseHeaders": [USER],
    }
    routes = [
        {"host": "shop.test", "backend": "api"},
        {"host": "shop.test", "path": "/whole", "backend": "api"},
        {"host": "shop.test", "path": "/test.Echo", "backend": "rpc"},
        {"host": "shop.test", "path": "/oauth2", "backend": "auth", "externalAuth": False},
        {"host": "*.apps.test", "backend": "api"},
        {"backend": "api"},
    ]
    routes[1]["externalAuth"] = usual | {"signIn": "https://login.test/?a=1"}
    changes = {"routes": routes, "defaults": {"externalAuth": usual}, "certificates": certificates}
    await proxy.apply(config | changes)

    async def shop(target, **options):
        return await proxy.request(target, host="shop.test", **options)

    sent = await shop("/cart?a=1&b=2", headers={"X-Mock-Refresh": "1"})
    sign_in = "/oauth2/start?rd=" + quote("/cart?a=1&b=2", safe="")
    assert (sent.status, sent.headers["Location"]) == (302, "https://shop.test" + sign_in)
    assert sent.headers.getall("Set-Cookie") == REFRESHED
    back = await shop(sign_in)
    cookie = {"Cookie": back.headers["Set-Cookie"].partition(";")[0]}
    seen = (await shop(back.headers["Location"], headers=cookie)).echo
    assert (seen["target"], seen["headers"][USER.lower()]) == ("/cart?a=1&b=2", "ann")
    assert auth.calls[-1].headers["X-Fairkeel-Hops"] == "2"
    whole = (await shop("/whole")).headers["Location"]
    assert whole == "https://login.test/?a=1&rd=http://shop.test%2Fwhole"

    socket = await proxy.websocket(host="shop.test", headers=cookie)
    await socket.send_str("hello")
    assert await socket.receive_str() == "hello"
    await socket.close()

    client = lab.keep(RpcClient(proxy))
    metadata = [("cookie", cookie["Cookie"]), (USER.lower(), "forged")]
    answer = await client.describe(b"x" * 200_000, metadata=metadata)
    assert (answer["size"], answer["metadata"][USER.lower()]) == (200_000, "ann")
    with pytest.raises(grpc.aio.AioRpcError) as refused:
        await client.describe(metadata=[("x-mock-status", "403")])
    assert (refused.value.code(), rpc.seen) == (grpc.StatusCode.PERMISSION_DENIED, 1)

    assert len(auth.calls) == 6
    for name, server, count in (("api", echo, 2), ("rpc", rpc, 1), ("auth", auth, 7)):
        await settles(lambda n=name, s=server: proxy.counts([s], n), [0])
        await settles(lambda n=name, s=server: log.read_text().count(f'[{n}] "{s.address}"'), count)

    # No route of these hosts leads to the service.
    assert (await proxy.request(host="a.apps.test", headers=cookie)).status == 500
    assert await proxy.problem("externalAuth *.apps.test/")
    await settles(lambda: log.read_text().count('"a.apps.test"'), 9)
    assert (await proxy.request(host="a%b.apps.test", headers=cookie)).status == 400
    assert (await proxy.request(host="other.test", headers=cookie)).status == 503
    assert "needs a route with a host" in await proxy.problem("externalAuth /")
    assert set(dns.asked) == {"shop.test", "a.apps.test"}


async def test_a_flow_policy_can_trust_the_identity_through_changes_and_hang_ups(lab, auth):
    echo = await lab.echo("A")
    config = guarded(echo, auth, app={})
    policy = {"seats": 1, "fairBy": f"header:{USER}"} | by_path(app=level(1))
    policy["priorityLevels"]["exempt"] = {"exempt": True}
    policy["flowSchemas"].insert(
        0,
        {
            "name": "admins",
            "priorityLevel": "exempt",
            "matchingPrecedence": 1,
            "match": [{"headers": {USER: "root"}}, {"headers": {USER: {"contains": "root"}}}],
        },
    )
    config["flowPolicies"], config["backends"]["api"]["flowPolicy"] = {"shop": policy}, "shop"
    certificates = config["certificates"] = [issue(lab.folder, "shop", "shop.test")]
    proxy = await run_tls(lab, config, certificates=certificates)

    async def change(name):
        config["routes"].append({"path": f"/{name}", "backend": "api"})
        await proxy.apply(config)

    async def flows():
        return sorted(it["waiting"] for it in (await levels_of(proxy))["app"]["flows"])

    (held,) = await proxy.hold(1, [echo], path="/app", headers=session("ann"))
    claims = [("bo", "root"), ("bo", "one"), ("bo", "two"), ("cy", "root")]
    waiters = [proxy.begin("/app", headers=session(it, **{USER: lie})) for it, lie in claims]
    await shows(proxy, "app", waiting=4)
    await settles(flows, [0, 1, 3])
    assert (await proxy.request("/app", headers=session("root"))).status == 200
    await change("unrelated")
    assert await finish([held, *waiters], echo) == {"A": 5}
    assert len(auth.calls) == 6

    slow = session("ann", **{"X-Mock-Hold": "1", USER: "forged"})
    checking = proxy.begin("/app", headers=slow)
    await until(auth.held)
    await change("another")
    auth.release()
    assert ((await checking).status, len(auth.calls)) == (200, 7)

    checking = proxy.begin("/app", headers=slow | {"X-Mock-Refresh": "1"})
    await until(auth.held)
    config["routes"][0]["externalAuth"]["timeout"] = "1m"
    await proxy.apply(config)
    auth.release()
    await settles(lambda: (len(auth.calls), auth.held()), (9, 1))
    auth.release()
    reply = await checking
    assert reply.echo["headers"][USER.lower()] == "ann"
    assert reply.headers.getall("Set-Cookie") == REFRESHED

    before = echo.seen
    leavers = [proxy.begin("/app", headers=slow) for _ in range(4)]
    await settles(auth.held, 4)
    for leaver in leavers:
        leaver.cancel()
    await settles(auth.held, 0)

    client = lab.keep(await Http2().open(proxy))
    headers = [(name.lower(), value) for name, value in slow.items()]
    reset, upload = (client.begin("/app", "POST", end=False, headers=headers) for _ in range(2))
    client.send(upload, b"x" * 10_000)
    await settles(auth.held, 2)
    client.reset(reset)
    await settles(auth.held, 1)
    auth.release()
    assert (await client.reply(upload)).echo["body_bytes"] == 10_000
    assert echo.seen == before + 1
    await until(lambda: is_at_rest(proxy))
    await settles(lambda: proxy.counts([echo]), [0])


async def test_verdicts_are_cached_for_one_client_host_and_route(lab, auth):
    echo = await lab.echo("A")
    cache = {"cache": {"key": "$cookie__oauth2_proxy$http_x_key"}}
    brief = {"cache": cache["cache"] | {"duration": "50ms"}}
    config = guarded(echo, auth, a=cache, b=cache, brief=brief)
    proxy, bare = await asyncio.gather(lab.run(config, workers=2), start(lab, config))

    async def ask(target, headers, times=6, proxy=proxy, **options):
        """How many of the requests were checked, and whom the backend took them for."""
        before = len(auth.calls)
        replies = [await proxy.request(target, headers=headers, **options) for _ in range(times)]
        (user,) = {it.echo["headers"][USER.lower()] if it.name else it.status for it in replies}
        return len(auth.calls) - before, user

    assert await ask("/a", session("ann")) == (1, "ann")
    assert await ask("/a/more", session("ann", **{USER: "forged"})) == (0, "ann")
    assert await ask("/a", session("an", **{"X-Key": "n"})) == (1, "an")
    assert await ask("/a", session("ann"), host="other.test") == (1, "ann")
    assert await ask("/b", session("ann")) == (1, "ann")
    assert await ask("/a", {"X-Key": "unknown"}) == (1, 401)
    challenged = await proxy.request("/a", headers={"X-Key": "unknown"})
    assert challenged.headers["WWW-Authenticate"] == "Bearer"
    assert await ask("/a", {}) == (6, 401)
    assert await ask("/a", session("bo", **{"X-Mock-Status": "403"})) == (6, 403)
    assert await ask("/a", session("bo", **{"X-Mock-Refresh": "1"})) == (6, "bo")
    assert await ask("/a", session("ann"), proxy=bare) == (6, "ann")

    await ask("/brief", session("ann"))
    await settles(lambda: ask("/brief", session("ann"), times=1), (1, "ann"))
