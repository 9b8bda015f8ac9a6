import pytest


async def test_its_files_need_no_token_and_cannot_be_framed(new_admin):
    admin = await new_admin(token="s3cret")

    for path, kind in (("/", "text/html"), ("/assets/main.js", "text/javascript")):
        reply = await admin.request(path, host="cp.example")
        assert (reply.status, reply.headers["Content-Type"]) == (200, f"{kind}; charset=utf-8")
        policy = reply.headers["Content-Security-Policy"].split("; ")
        assert {"default-src 'none'", "script-src 'self'", "frame-ancestors 'none'"} <= set(policy)
    assert (await admin.request("/", method="POST")).status == 401
    assert (await admin.request("/assets/../v1/status")).status == 401


@pytest.mark.parametrize("name", ["missing.js", "..%2Fguard.py", "%2E%2E", "%00"])
async def test_no_other_file_is_served(admin, name):
    assert (await admin.request(f"/assets/{name}")).status == 404


async def test_without_a_token_a_foreign_page_cannot_load_it(admin):
    assert (await admin.request("/")).status == 200
    assert (await admin.request("/", host="page.example")).status == 403
