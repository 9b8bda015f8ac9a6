"""The lines that the docs add to a hand-written nginx.conf for TLS, HTTPS and gRPC."""

import stat

from e2e.harness.control import backend, one_backend
from e2e.harness.extension import documented_edits, start
from e2e.harness.ports import free_address
from e2e.harness.rpc import RpcBackend, RpcClient
from e2e.harness.tls import SecureBackend, issue, presented
from e2e.harness.waiting import settles, until


def three_protocols(plain, secure, rpc):
    config = one_backend([plain])
    for path, protocol, endpoint in (("/secure", "https", secure), ("/test.Echo", "grpc", rpc)):
        config["routes"].append({"path": path, "backend": protocol})
        config["backends"][protocol] = backend([endpoint], protocol=protocol)
    return config


async def test_the_documented_lines_serve_certificates_and_every_protocol(lab, tmp_path):
    secure, rpc = lab.keep(await SecureBackend().start()), lab.keep(await RpcBackend("R").start())
    config = three_protocols(await lab.echo("A"), secure, rpc)
    config["certificates"] = [issue(tmp_path, "shop", "shop.test")]
    issue(tmp_path, "fallback", "fallback.test")
    address, edits = free_address(), documented_edits()
    # The plain address has been replaced by the time that these edits are made.
    tls_lines = edits.pop(listen := "        listen 127.0.0.1:8080;").removeprefix(listen)
    edits |= {
        "header_filter_by": f"{tls_lines} header_filter_by",
        "127.0.0.1:8443": address,
        "/etc/nginx/fallback": f"{tmp_path}/fallback",
        "location / {": "location / { proxy_intercept_errors on; error_page 503 /sorry;",
    }
    proxy = await start(lab, config, edits)
    proxy.tls_address = address

    assert [await presented(proxy, name) for name in ("shop.test", "")] == ["shop", "fallback"]
    assert (await proxy.request("/")).name == "A"
    assert (await proxy.request("/secure")).echo["target"] == "/secure"
    assert (await proxy.request("/secure?status=503")).name == "A"
    assert (await lab.keep(RpcClient(proxy)).describe())["name"] == "R"
    await settles(lambda: proxy.counts([secure], "https"), [0])
    await settles(lambda: proxy.counts([rpc], "grpc"), [0])

    (saved,) = await until(lambda: list(tmp_path.rglob("snapshot.json")))
    assert stat.S_IMODE(saved.stat().st_mode) == 0o600


async def test_without_them_only_plain_backends_are_served_and_the_log_says_why(lab):
    echo = await lab.echo("A")
    proxy = await start(lab, three_protocols(echo, echo, echo))

    statuses = [(await proxy.request(path)).status for path in ("/", "/secure", "/test.Echo/X")]

    assert (statuses, echo.seen) == ([200, 503, 503], 1)
    assert "no $fairkeel_upstream; add the lines" in await proxy.problem("protocol https")
    assert "protocol grpc: its backends get 503" in proxy.process.output()
