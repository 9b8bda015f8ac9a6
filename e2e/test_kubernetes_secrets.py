"""Certificates from TLS Secrets."""

import base64
import json
from pathlib import Path

import pytest

from e2e.harness import tls
from e2e.harness.manifests import NGINX, ingress, nginx, tls_secret
from e2e.harness.ports import free_address
from e2e.harness.stage import serves
from e2e.harness.waiting import settles


@pytest.fixture
def issue(lab):
    folder = lab.subfolder("certificates")
    return lambda label, *names: tls.issue(folder, label, *names)


async def run(stage, *flags):
    address = free_address()
    proxy = await stage.run("--listen-tls", address, *flags)
    proxy.tls_address = address
    return proxy


async def presents(proxy, expected):
    async def presented():
        return {host: await tls.presented(proxy, host) for host in expected}

    await settles(presented, expected)


async def test_a_secret_rotates_with_no_reload_and_a_damaged_one_changes_nothing(stage, issue):
    await stage.app("web")
    first, second = issue("first", "shop.test"), issue("second", "shop.test")
    await stage.apply(
        tls_secret("shop", first),
        tls_secret("default", issue("default", "default.test"), "team-b"),
        shop := ingress(
            "shop", {"shop.test/": "web"}, tls={"shop": []}, annotations=nginx(ssl_redirect="false")
        ),
    )
    proxy = await run(stage, "--default-certificate", "team-b/default")
    workers, socket = await proxy.worker_pids(), await proxy.websocket(host="shop.test")
    await presents(proxy, {"shop.test": "first", "other.test": "default"})

    await stage.apply(tls_secret("shop", second))
    await presents(proxy, {"shop.test": "second"})
    reader, writer = await tls.connect(proxy)
    writer.write(b"GET / HTTP/1.1\r\nHost: shop.test\r\n\r\n")
    assert await reader.readline() == b"HTTP/1.1 200 OK\r\n"
    writer.transport.abort()

    await stage.apply(tls_secret("shop", first | {"key": second["key"]}))
    assert "does not belong" in await stage.told(shop, "UnusableCertificate")
    await presents(proxy, {"shop.test": "second"})
    shown = proxy.process.output() + json.dumps(
        [await proxy.status(), await proxy.control.status(), await stage.events(shop)]
    )
    for key in (Path(files["key"]).read_text() for files in (first, second)):
        assert key.splitlines()[1][-30:] not in shown
        assert base64.b64encode(key.encode()).decode()[60:120] not in shown

    await stage.api.delete(tls_secret("shop", first))
    await presents(proxy, {"shop.test": "default"})
    await socket.send_str("still open")
    assert await socket.receive_str() == "still open"
    assert await proxy.worker_pids() == workers


async def test_a_first_certificate_can_be_issued_over_http_and_by_no_other_namespace(stage, issue):
    await stage.app("web")
    await stage.app("cm-acme-http-solver")
    await stage.app("rival", "team-b")
    challenge = "shop.test/.well-known/acme-challenge/LoqXcYV8q5ONbJQx_bmR7-SCTNo3tiAXDfowyjxAjEw0"
    shop = ingress("shop", {"shop.test/": "web"}, tls={"shop": ["shop.test"]})
    rival = ingress("rival", {"shop.test/rival": "rival"}, "team-b", tls={"shop": ["shop.test"]})
    await stage.apply(shop, tls_secret("shop", issue("rival", "shop.test"), "team-b"), rival)
    proxy = await run(stage)
    assert "no Secret team-a/shop" in await stage.told(shop, "UnusableCertificate")
    assert "Ingress team-a/shop" in await stage.told(rival, "Conflict")
    await presents(proxy, {"shop.test": tls.PLACEHOLDER})

    solver = ingress(
        "cm-acme-http-solver-x7k2p",
        {f"Exact {challenge}": "cm-acme-http-solver"},
        annotations={NGINX + "whitelist-source-range": "0.0.0.0/0,::/0"},
    )
    await stage.apply(solver)
    await serves(proxy, {challenge: "cm-acme-http-solver", "shop.test/": "web"})
    assert "solver" not in await proxy.control.problems()

    await stage.apply(tls_secret("shop", issue("issued", "shop.test")))
    await stage.api.delete(solver)
    await presents(proxy, {"shop.test": "issued"})
    await serves(proxy, {challenge: "web"})
    assert "team-a/shop: " not in await proxy.control.problems()
