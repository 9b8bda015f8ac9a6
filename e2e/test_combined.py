"""Filters that meet on one route."""

import trustme

from e2e.harness.admission import Watch, finish, is_at_rest, one_level, shows
from e2e.harness.auth import AuthService, session
from e2e.harness.configs import pages, routes, told
from e2e.harness.control import backend
from e2e.harness.identities import pem_of
from e2e.harness.waiting import until

USER = "x-auth-request-user"


async def test_a_queued_request_is_charged_once_when_its_filters_change(lab):
    api = await lab.echo("A")
    config = {
        "version": 1,
        "routes": routes(api={"rateLimit": {"perMinute": 1, "burstMultiplier": 1}}),
        "backends": {"api": backend([api], flowPolicy="shop")},
        "flowPolicies": {"shop": {"seats": 1} | one_level()},
    }
    proxy = await lab.run(config, workers=2)
    (held,) = await proxy.hold(1, [api], path="/api")
    waiter = proxy.begin("/api")
    await shows(proxy, waiting=1)

    config["routes"][0]["requestHeaders"] = {"X-Team": "shop"}
    await proxy.apply(config)
    assert await finish([held, waiter], api) == {"A": 2}
    assert waiter.result().echo["headers"]["x-team"] == "shop"
    assert (await proxy.request("/api")).status == 429
    await until(lambda: is_at_rest(proxy))


async def test_a_refused_request_takes_no_identity_or_tunnel_to_its_page(lab):
    api, page = await lab.echoes("AP")
    auth, watch = lab.keep(await AuthService().start()), Watch(api)
    checked = {"externalAuth": {"url": auth.url, "responseHeaders": [USER]}}
    certified = {"clientCertificate": {"ca": pem_of(trustme.CA())}} | pages(statuses=[496])
    closed = {"deny": ["127.0.0.0/8"]}
    config = {
        "version": 1,
        "defaults": pages(),
        "routes": routes(api=checked, denied=checked | closed, certified=certified),
        "backends": {"api": backend([api]), "pages": backend([page])},
    }
    proxy = await lab.run(config, workers=2)

    for path, status in (("/api", 401), ("/denied", 403)):
        reply = await proxy.request(path, headers={USER: "root"})
        assert (told(reply), reply.echo["headers"].get(USER)) == (status, None)
    reply = await proxy.request("/certified", headers={"ssl-client-verify": "SUCCESS"})
    assert (told(reply), reply.echo["headers"].get("ssl-client-verify")) == (496, None)
    reply = await proxy.request("/api", headers={"Connection": "upgrade", "Upgrade": "tunnel"})
    assert (told(reply), reply.echo["headers"].get("upgrade")) == (401, None)
    assert not watch.visits

    reply = await proxy.request("/api?status=503", headers=session("ann", **{USER: "root"}))
    assert (told(reply), reply.echo["headers"][USER]) == (503, "ann")
