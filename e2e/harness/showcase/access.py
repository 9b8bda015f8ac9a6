"""Who may make a request, and how often."""

import asyncio
from urllib.parse import unquote

import trustme
from yarl import URL

from e2e.harness.auth import session
from e2e.harness.passwords import login
from e2e.harness.showcase.scene import CLIENTS, Cases
from e2e.harness.waiting import until

case = CASES = Cases()
AUTH_URL = "http://AUTH/oauth2/auth"
MUTUAL = {"auth_tls_secret": "team-a/clients", "has_tls": True}

ANN, BOB = (CLIENTS.issue_cert("a.test", common_name=name) for name in ("ann", "bob"))
GRANDCHILD = CLIENTS.create_child_ca().create_child_ca().issue_cert("a.test")
STRANGER = trustme.CA().issue_cert("a.test", common_name="ann")


async def statuses_from(it, *addresses):
    return [await it.status_from(address) for address in addresses]


async def statuses_of(it, *certificates):
    return [(await it.secure(certificate)).status for certificate in certificates]


@case(whitelist_source_range="10.1.2.3/8,\n fd00::1,")
async def whitelist(it):
    assert await statuses_from(it, "10.9.9.9", "fd00::1", "11.0.0.1") == [200, 200, 403]


@case(allowlist_source_range="10.0.0.0/8", denylist_source_range="10.1.0.0/16")
async def both_lists(it):
    assert await statuses_from(it, "10.2.0.1", "10.1.0.1", "11.0.0.1") == [200, 403, 403]


@case(auth_type="basic", auth_secret="user-file", auth_realm="Staff only")
async def basic(it):
    refused = await it.get("/", login("ann", "wrong"))
    assert refused.status == 401
    assert refused.headers["WWW-Authenticate"].startswith('Basic realm="Staff only"')
    assert "authorization" not in await it.sent("/", login("ann"))


@case(auth_type="basic", auth_secret="team-a/user-map", auth_secret_type="auth-map")
async def basic_map(it):
    assert [await it.status("/", login(user)) for user in ("bob", "ann")] == [200, 401]


@case(
    auth_url=AUTH_URL,
    auth_signin="https://$host/oauth2/start?rd=$escaped_request_uri",
    auth_response_headers="X-Auth-Request-User, X-Auth-Request-Email",
    proxy_buffer_size="8k",
    pods=1,
)
async def oauth2_proxy(it):
    status, location = await it.redirect("/a?b=1&c=2")
    url = URL(location)
    assert (status, url.host, url.path, it.seen) == (302, it.host, "/oauth2/start", 0)
    assert url.query["rd"] == "/a?b=1&c=2"

    forged = {"X-Auth-Request-User": "root", "X-Auth-Request-Email": "root@a.test"}
    reply = await it.get("/a", session("ann", **forged, **{"X-Mock-Refresh": "1"}))
    sent = reply.echo["headers"]
    assert (sent["x-auth-request-user"], sent.get("x-auth-request-email")) == ("ann", None)
    assert len(reply.headers.getall("Set-Cookie")) == 2


@case(auth_url=AUTH_URL, auth_signin="https://in.test/start", auth_signin_redirect_param="back")
async def sign_in_parameter(it):
    _, location = await it.redirect("/a")
    assert unquote(location) == f"https://in.test/start?back=http://{it.host}/a"


@case(
    auth_url=AUTH_URL,
    auth_method="post",
    auth_request_redirect="/after",
    auth_proxy_set_headers="team-a/headers",
    auth_always_set_cookie="true",
)
async def auth_call(it):
    reply = await it.get("/?status=404", session("ann", **{"X-Mock-Refresh": "1"}))
    assert (reply.status, len(reply.headers.getall("Set-Cookie"))) == (404, 2)
    (call,) = it.calls
    sent = call.method, call.headers["X-Auth-Request-Redirect"], call.headers["X-Team"]
    assert sent == ("POST", "/after", "staff")


@case(auth_url=AUTH_URL, auth_cache_key="$remote_user$http_cookie", auth_cache_duration="202 1h")
async def auth_cache(it):
    assert [await it.status("/", session(user)) for user in ("ann", "bob") * 3] == [200] * 6
    assert len(it.calls) == 2
    assert [await it.status("/", {"Cookie": "a=b"}) for _ in range(2)] == [401] * 2
    assert len(it.calls) == 4


@case(**MUTUAL, auth_tls_pass_certificate_to_upstream="true")
async def client_certificate(it):
    assert await statuses_of(it, None, STRANGER, GRANDCHILD) == [400] * 3
    sent = (await it.secure(ANN)).echo["headers"]
    assert (sent["ssl-client-verify"], "CN=ann" in sent["ssl-client-subject-dn"]) == (
        "SUCCESS",
        True,
    )
    assert (
        unquote(sent["ssl-client-cert"]).strip() == ANN.cert_chain_pems[0].bytes().decode().strip()
    )


@case(**MUTUAL, auth_tls_verify_client="optional", auth_tls_verify_depth="3")
async def optional_certificate(it):
    assert await statuses_of(it, None, GRANDCHILD, STRANGER) == [200, 200, 400]


@case(**MUTUAL, auth_tls_verify_client="off")
async def no_certificate(it):
    sent = (await it.secure(None, {"ssl-client-verify": "SUCCESS"})).echo["headers"]
    assert sent["ssl-client-verify"] == "NONE"


@case(**MUTUAL, auth_tls_match_cn="CN=(ann|cy)", auth_tls_error_page="https://help.test/")
async def chosen_certificate(it):
    assert await statuses_of(it, ANN, BOB) == [200, 403]
    assert (await it.secure()).headers["Location"] == "https://help.test/"


@case(limit_rps="1")
async def per_second(it):
    assert set(await asyncio.gather(*(it.status() for _ in range(60)))) == {200, 503}


@case(limit_rpm="1", limit_burst_multiplier="2", limit_whitelist="10.0.0.0/8")
async def per_minute(it):
    assert await statuses_from(it, *["11.0.0.1"] * 4, "11.0.0.2") == [200, 200, 200, 503, 200]
    assert await statuses_from(it, *["10.0.0.1"] * 5) == [200] * 5


@case(limit_connections="1", limit_allowlist="10.0.0.1", pods=1)
async def connections(it):
    for address in ("10.0.0.1", "11.0.0.1"):
        it.begin("/?hold=ever", {"X-Forwarded-For": address})
    await until(lambda: it.pods[0].held() == 2)
    assert await statuses_from(it, "10.0.0.1", "11.0.0.1", "11.0.0.2") == [200, 503, 200]


@case(enable_cors="true")
async def usual_cors(it):
    headers = (await it.get("/", {"Origin": "https://a.test"})).headers
    assert headers["Access-Control-Allow-Origin"] == "*"


@case(
    enable_cors="true",
    cors_allow_origin="https://a.test, https://*.b.test",
    cors_allow_methods="get, PUT",
    cors_allow_headers="X-In",
    cors_expose_headers="X-Out",
    cors_allow_credentials="false",
    cors_max_age="60",
    pods=1,
)
async def cors(it):
    async def preflight(origin):
        asked = {"Origin": origin, "Access-Control-Request-Method": "PUT"}
        headers = (await it.get("/", asked, method="OPTIONS")).headers
        return {k[15:]: v for k, v in headers.items() if k.startswith("Access-Control-")}

    assert await preflight("https://x.b.test") == {
        "Allow-Origin": "https://x.b.test",
        "Allow-Methods": "GET, PUT",
        "Allow-Headers": "X-In",
        "Expose-Headers": "X-Out",
        "Max-Age": "60",
    }
    assert it.seen == 0
    assert await preflight("https://c.test") == {}


@case(enable_cors="true", cors_allow_origin="a.test")
async def bad_origin(it):
    reply = await it.get("/", {"Origin": "https://a.test"})
    assert (reply.status, reply.headers.get("Access-Control-Allow-Origin")) == (200, None)


@case(configuration_snippet='more_set_headers "X-A: b";', pods=1)
async def snippet(it):
    assert (await it.status(), it.seen) == (503, 0)
    told = await it.scene.stage.told(it.ingress, "UnsupportedProtection")
    assert "fairkeel.io/response-headers" in told


@case(proxy_body_size="huge", mirror_target="https://mirror.test/")
async def harmless_faults(it):
    assert await it.status() == 200
    assert "proxy-body-size" in await it.scene.stage.told(it.ingress, "InvalidAnnotation")
    assert "mirror-target" in await it.scene.stage.told(it.ingress, "UnsupportedAnnotation")
