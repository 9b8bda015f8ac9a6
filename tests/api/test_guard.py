import json

import pytest

WRITES = {
    "/v1/weights": {"weights": [{"backend": "api", "endpoint": "127.0.0.1:9001", "weight": 0}]},
    "/v1/weights/clear": {"all": True},
}
JSON = {"Content-Type": "application/json"}


async def write(admin, headers):
    """The statuses of the routes that write."""
    options = {"method": "POST", "headers": headers, "skip_auto_headers": ["Content-Type"]}
    return {
        (await admin.request(path, data=json.dumps(body).encode(), **options)).status
        for path, body in WRITES.items()
    }


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        (JSON | {"Origin": "http://page.example"}, 403),
        (JSON | {"Origin": "null"}, 403),
        (JSON | {"Origin": "http://127.0.0.1:1"}, 403),
        (JSON | {"Host": "page.example:9900", "Origin": "http://page.example:9900"}, 403),
        (JSON | {"Host": "127.0.0.1.page.example"}, 403),
        # What a page may send without asking first, from a browser that names no origin.
        ({}, 415),
        ({"Content-Type": "text/plain"}, 415),
        ({"Content-Type": "text/plain; x=application/json"}, 415),
        ({"Content-Type": "application/x-www-form-urlencoded"}, 415),
        ({"Content-Type": "multipart/form-data; boundary=x"}, 415),
    ],
)
async def test_a_foreign_page_cannot_write(redis, admin, headers, status):
    assert await write(admin, headers) == {status}
    assert not redis.client.exists("fairkeel:overrides")


async def test_a_foreign_page_gets_no_consent_and_cannot_read(admin):
    asking = {"Origin": "http://page.example", "Access-Control-Request-Method": "POST"}
    preflight = await admin.request("/v1/weights", method="OPTIONS", headers=asking)

    assert preflight.status == 403
    assert "Access-Control-Allow-Origin" not in preflight.headers
    assert (await admin.request("/v1/status", host="page.example")).status == 403


@pytest.mark.parametrize("host", ["localhost:9900", "LOCALHOST", "127.0.0.1:9900", "[::1]:9900"])
async def test_its_own_origin_can_write(admin, host):
    headers = {"Host": host, "Origin": f"http://{host}"}
    assert await write(admin, headers | {"Content-Type": "application/json; charset=utf-8"}) == {
        200
    }


async def test_a_token_is_needed_for_all_but_health(redis, new_admin):
    admin = await new_admin(token="s3cret")

    for wrong in ("", "Bearer", "Bearer s3cre", "Bearer s3crét", "Basic s3cret", "s3cret"):
        assert await write(admin, JSON | {"Authorization": wrong}) == {401}
    for path in ("/v1/status", "/v1/weights", "/openapi.json", "/missing"):
        reply = await admin.request(path)
        assert (reply.status, reply.headers["WWW-Authenticate"]) == (401, "Bearer")
    assert not redis.client.exists("fairkeel:overrides")

    assert (await admin.request("/healthz")).status == 200
    assert await write(admin, JSON | {"Authorization": "bearer s3cret", "Host": "cp.example"}) == {
        200
    }


async def test_a_probe_learns_without_a_token_whether_the_source_has_been_read(new_admin):
    admin = await new_admin(token="s3cret")
    assert (await admin.request("/readyz")).status == 200

    admin.plane.desired.is_known = False

    assert (await admin.request("/readyz")).status == 503
    assert (await admin.request("/healthz")).status == 200
