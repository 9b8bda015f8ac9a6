"""Ingresses under the ConfigMap of ingress-nginx."""

import asyncio

from e2e.harness.auth import session
from e2e.harness.showcase.scene import Cases
from e2e.harness.waiting import until

SETTINGS = {
    "global-auth-url": "http://AUTH/oauth2/auth",
    "global-auth-signin": "https://in.test/",
    "global-auth-response-headers": "X-Auth-Request-User",
    "whitelist-source-range": "127.0.0.0/8, 10.0.0.0/8",
    "block-cidrs": "10.6.0.0/16",
    "proxy-body-size": "1k",
    "http-redirect-code": "301",
    "hsts": "true",
    "hsts-max-age": "600",
    "hsts-include-subdomains": "false",
    "hsts-preload": "true",
    "add-headers": "team-a/headers",
    "proxy-set-headers": "team-a/headers",
    "hide-headers": "Content-Type",
    "limit-req-status-code": "429",
    "limit-conn-status-code": "409",
}

case = CASES = Cases()
OPEN = {"enable_global_auth": "false"}


@case()
async def inherits(it):
    status, location = await it.redirect()
    assert (status, location.partition("?")[0]) == (302, "https://in.test/")
    assert (await it.sent("/", session("ann")))["x-auth-request-user"] == "ann"
    assert await it.status("/", session("ann"), method="POST", data=bytes(1025)) == 413
    assert await it.status_from("11.0.0.1") == 403


@case(**OPEN, allowlist_source_range="0.0.0.0/0", proxy_body_size="2k")
async def overrides(it):
    assert [await it.status_from(address) for address in ("11.0.0.1", "10.6.0.1")] == [200, 403]
    assert await it.status(method="POST", data=bytes(1025)) == 200


@case(**OPEN, has_tls=True)
async def https(it):
    assert await it.redirect() == (301, f"https://{it.host}/")
    assert (await it.secure()).headers["Strict-Transport-Security"] == "max-age=600; preload"


@case(**OPEN)
async def headers(it):
    reply = await it.get()
    assert (reply.headers["X-Team"], reply.echo["headers"]["x-team"]) == ("staff", "staff")
    assert "Content-Type" not in reply.headers


@case(**OPEN, limit_rpm="1")
async def rate_status(it):
    assert set(await asyncio.gather(*(it.status() for _ in range(10)))) == {200, 429}


@case(**OPEN, limit_connections="1", pods=1)
async def connections_status(it):
    it.begin("/?hold=ever")
    await until(it.pods[0].held)
    assert await it.status() == 409
