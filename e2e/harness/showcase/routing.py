"""Paths, redirects, headers and error pages."""

from e2e.harness.showcase.scene import Cases

case = CASES = Cases()


@case(use_regex="true", path="/v[0-9]+/")
async def pattern(it):
    assert [await it.status(path) for path in ("/v12/x", "/V1/", "/vx/")] == [200, 200, 404]


@case(rewrite_target="/$2", x_forwarded_prefix="/api", path="/api(/|$)(.*)")
async def rewrite(it):
    echo = (await it.get("/API/a%20b?q=1")).echo
    assert (echo["target"], echo["headers"]["x-forwarded-prefix"]) == ("/a%20b?q=1", "/api")
    assert (await it.get("/api")).echo["target"] == "/"


@case(app_root="/app")
async def app_root(it):
    assert await it.redirect("/") == (302, f"http://{it.host}/app")
    assert await it.status("/app") == 200


@case(has_tls=True)
async def certificate_alone(it):
    assert await it.redirect("/a/?b") == (308, f"https://{it.host}/a/?b")
    hsts = (await it.secure()).headers["Strict-Transport-Security"]
    assert hsts == "max-age=31536000; includeSubDomains"


@case(ssl_redirect="False", has_tls=True)
async def no_redirect(it):
    assert await it.status() == 200


@case(force_ssl_redirect="true", preserve_trailing_slash="false")
async def forced_redirect(it):
    assert await it.redirect("/a/") == (308, f"https://{it.host}/a")


@case(permanent_redirect="https://new.test$request_uri", permanent_redirect_code="308")
async def moved(it):
    assert await it.redirect("/a?b") == (308, "https://new.test/a?b")


@case(
    temporal_redirect="https://soon.test/",
    temporal_redirect_code="307",
    permanent_redirect="https://new.test/",
)
async def away(it):
    assert await it.redirect("/a") == (307, "https://soon.test/")


@case(from_to_www_redirect="true")
async def twin(it):
    assert await it.redirect("/a?b", host=f"www.{it.host}") == (308, f"http://{it.host}/a?b")


@case(server_alias="one.alias.test, Two.alias.test,")
async def aliases(it):
    hosts = [f"{name}.alias.test" for name in ("one", "two", "three")]
    assert [await it.status(host=host) for host in hosts] == [200, 200, 404]


@case(upstream_vhost="inner.$host")
async def upstream_host(it):
    assert (await it.sent())["host"] == f"inner.{it.host}"


@case(default_backend="pages", backend="empty")
async def fallback(it):
    assert await it.names(1) == ["pages"]


@case(default_backend="pages", custom_http_errors="404, 503")
async def error_pages(it):
    page, other = await it.get("/a?status=404"), await it.get("/a?status=500")
    headers = page.echo["headers"]
    assert (page.name, page.echo["target"], other.name) == ("pages", "/", "web")
    assert (headers["x-code"], headers["x-ingress-name"]) == ("404", "error-pages")


@case(default_backend="pages", custom_http_errors="404", disable_proxy_intercept_errors="true")
async def no_error_pages(it):
    assert await it.names(1, "/?status=404") == ["web"]


@case(custom_headers="team-a/headers")
async def custom_headers(it):
    assert (await it.get()).headers["X-Team"] == "staff"


@case(
    ours={
        "request-headers": "X-Client: $remote_addr\nX-Secret:\n",
        "response-headers": "X-Frame-Options: DENY\nX-Echo-Name:\n",
    }
)
async def our_headers(it):
    reply = await it.get("/", {"X-Secret": "1"})
    sent = reply.echo["headers"]
    assert (sent["x-client"], sent.get("x-secret")) == ("127.0.0.1", None)
    assert (reply.headers["X-Frame-Options"], reply.name) == ("DENY", None)
