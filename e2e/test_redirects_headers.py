"""Redirects, derived routes, headers and CORS."""

import json

from e2e.harness.control import backend
from e2e.harness.tls import client_context, run_tls
from e2e.harness.waiting import until


def config_of(echo, *routes, **defaults):
    return {
        "version": 1,
        "defaults": defaults,
        "routes": [it if "redirect" in it else it | {"backend": "api"} for it in routes],
        "backends": {"api": backend([echo])},
    }


async def over_tls(proxy, target):
    async with proxy.session.get(
        f"https://{proxy.tls_address}{target}",
        headers={"Host": "shop.test"},
        server_hostname="shop.test",
        ssl=client_context(),
        allow_redirects=False,
    ) as response:
        await response.read()
    return response.status, response.headers.get("Strict-Transport-Security")


async def test_redirects_lead_where_they_should_and_only_https_answers_have_hsts(lab):
    if_certified = {"when": "certificate", "status": 301, "keepTrailingSlash": False}
    config = config_of(
        await lab.echo("api"),
        {"host": "shop.test", "httpsRedirect": if_certified, "appRoot": "/app"},
        {"host": "shop.test", "path": "/bare", "hsts": False},
        {"host": "bare.test", "httpsRedirect": if_certified},
        {"host": "forced.test", "httpsRedirect": True},
        {"host": "old.test", "redirect": {"to": "https://new.test$request_uri", "status": 301}},
        {"host": "slash.test", "redirect": "$request_uri/"},
        {"host": "decoded.test", "redirect": "/to$uri"},
        {"host": "site.test", "aliases": ["alias.test", "old.test"], "appRoot": "/my app"},
        {"host": "site.test", "path": "/more", "wwwRedirect": True},
        {"host": "www.blog.test", "wwwRedirect": True},
        *({"path": f"/{n}", "redirect": {"to": "/x", "status": n}} for n in range(300, 309)),
        hsts=True,
    )
    proxy = await run_tls(lab, config)
    expected = {
        ("shop.test:81", "/a%2Fb/"): (301, "https://shop.test/a%2Fb"),
        ("shop.test", "/a/?next=/"): (301, "https://shop.test/a/?next=/"),
        ("shop.test", "/.well-known/acme-challenge/token"): (200, None),
        ("shop.test", "/.well-known/acme-challenge/../../a"): (
            301,
            "https://shop.test/.well-known/acme-challenge/../../a",
        ),
        ("bare.test", "/a"): (200, None),
        ("forced.test", "//evil.test/"): (308, "https://forced.test//evil.test/"),
        ("old.test", "/a%20b?c=d"): (301, "https://new.test/a%20b?c=d"),
        ("slash.test", "///evil.test"): (302, "/evil.test/"),
        ("slash.test", "/\\evil.test"): (302, "/%5Cevil.test/"),
        ("decoded.test", "/%0D%0AX-Marker:%201"): (302, "/to/%0D%0AX-Marker:%201"),
        ("site.test:81", "/?a"): (302, "http://site.test:81/my%20app"),
        ("site.test", "/x"): (200, None),
        ("alias.test", "/"): (302, "http://alias.test/my%20app"),
        ("alias.test", "/x"): (200, None),
        ("www.site.test:81", "/a%2F?b"): (308, "http://site.test:81/a%2F?b"),
        ("blog.test", "/"): (308, "http://www.blog.test/"),
        ("blog.test:1@evil.test", "/"): (308, "http://www.blog.test/"),
    } | {("any.test", f"/{n}"): (n, "/x") for n in range(300, 309)}

    answers = {}
    for host, target in expected:
        reply = await proxy.request(target, host=host)
        answers[host, target] = reply.status, reply.headers.get("Location")
        assert not {"X-Marker", "Strict-Transport-Security"} & set(reply.headers)
    assert answers == expected

    year = "max-age=31536000; includeSubDomains"
    secure = {"/a": (200, year), "/a?status=500": (500, year), "/": (302, year)}
    secure["/bare"] = 200, None
    assert {target: await over_tls(proxy, target) for target in secure} == secure


async def test_headers_are_set_as_data_and_change_without_a_reload(lab):
    odd = "\"a\"; }{ 'b' \\n #"
    route = {
        "upstreamHost": "$arg_tenant.internal:81",
        "requestHeaders": {
            "X-Odd": f"{odd} $$host",
            "X-Left": "$http_x_right",
            "X-Right": "$http_x_left",
            "X-Secret": "",
            "X-User": "$cookie_user",
            "X-Facts": "$request_method $scheme://$best_http_host$uri$is_args$args $remote_addr",
        },
        "responseHeaders": {"X-Odd": odd, "X-Echo-Name": "", "X-Id": "$request_id", "Server": ""},
    }
    echo = await lab.echo("api")
    proxy = await lab.run(config_of(echo, route))
    conf, workers = next(proxy.state.rglob("nginx.conf")), await proxy.worker_pids()
    written = conf.read_bytes()
    sent = {"X-Left": "l", "X-Right": "r", "X-Secret": "s", "X-User": "forged"}

    reply = await proxy.request("/a%0Ab?tenant=t", host="shop.test:8", headers=sent)

    headers = reply.echo["headers"]
    assert (headers["host"], headers["x-forwarded-host"]) == ("t.internal:81", "shop.test:8")
    assert (headers["x-odd"], headers["x-left"], headers["x-right"]) == (f"{odd} $host", "r", "l")
    assert headers["x-facts"] == "GET http://shop.test:8/a%0Ab?tenant=t 127.0.0.1"
    assert not {"x-secret", "x-user"} & set(headers)
    assert (reply.headers["X-Odd"], reply.headers["X-Id"]) == (odd, headers["x-request-id"])
    assert (reply.name, reply.headers.get("Server")) == (None, None)
    _, body = await proxy.raw("GET /?tenant=t HTTP/1.0\r\nX-Secret: a\r\nx-secret: b\r\n\r\n")
    assert "x-secret" not in json.loads(body)["headers"]
    refused = await proxy.request("/?tenant=evil.test/")
    assert (refused.status, refused.headers["X-Odd"]) == (400, odd)

    proxy.control.write(config_of(echo, route | {"redirect": "/a\r\nX-Marker: 1"}))

    async def problems():
        return (await proxy.control.status())["config"]["problems"]

    assert any("line break" in it["message"] for it in await until(problems))
    reply = await proxy.request("/?tenant=t")
    assert (reply.status, reply.headers.get("X-Marker")) == (200, None)

    for change, expected in (({"requestHeaders": {"X-Odd": "new"}}, "new"), ({}, None)):
        await proxy.apply(config_of(echo, change))
        for _ in range(12):
            reply = await proxy.request(host="shop.test")
            assert reply.echo["headers"].get("x-odd") == expected
            assert (reply.name, reply.echo["headers"]["host"]) == ("api", "shop.test")
    assert (conf.read_bytes(), await proxy.worker_pids()) == (written, workers)


async def test_cors_answers_preflights_and_names_only_allowed_origins(lab):
    listed = {
        "allowOrigins": ["https://App.test/", "https://*.wild.test:8443"],
        "allowMethods": ["get"],
        "allowHeaders": ["X-A", "X-B"],
        "exposeHeaders": ["ETag"],
        "allowCredentials": False,
        "maxAge": "10m",
    }
    echo = await lab.echo("api")
    proxy = await lab.run(config_of(echo, {"cors": True}, {"path": "/listed", "cors": listed}))

    async def ask(method, target, origin):
        reply = await proxy.request(target, method=method, headers={"Origin": origin})
        assert reply.headers.getall("Vary") == ["Origin"]
        headers = {
            name.removeprefix("Access-Control-"): text
            for name, text in reply.headers.items()
            if name.startswith("Access-Control-")
        }
        return reply.status, reply.name, headers

    status, name, headers = await ask("OPTIONS", "/", "https://any.test")
    assert (status, name, headers["Allow-Origin"]) == (204, None, "*")
    assert (headers["Allow-Credentials"], headers["Max-Age"]) == ("true", "1728000")
    assert await ask("GET", "/?status=500", "https://any.test") == (500, "api", headers)

    granted = {"Allow-Methods": "GET", "Allow-Headers": "X-A, X-B"}
    granted |= {"Expose-Headers": "ETag", "Max-Age": "600"}
    for origin in ("https://app.test", "https://A.wild.test:8443"):
        headers = granted | {"Allow-Origin": origin}
        assert await ask("OPTIONS", "/listed", origin) == (204, None, headers)
        assert await ask("POST", "/listed", origin) == (200, "api", headers)
    for origin in ("http://app.test", "https://app.test.evil.test", "https://a.b.wild.test:8443"):
        assert await ask("OPTIONS", "/listed", origin) == (200, "api", {})
