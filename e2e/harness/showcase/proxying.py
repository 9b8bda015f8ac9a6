"""How a request reaches a backend."""

import io

from e2e.harness.manifests import ingress, nginx, service
from e2e.harness.showcase.oddities import LARGE
from e2e.harness.showcase.scene import Cases
from e2e.harness.stage import serves
from e2e.harness.waiting import until

case = CASES = Cases()
VERIFIED = {"backend_protocol": "HTTPS", "backend": "secure", "proxy_ssl_verify": "on"}


@case(backend_protocol="Https", backend="secure")
async def https(it):
    assert await it.status() == 200


@case(**VERIFIED, proxy_ssl_name="inner.test")
async def verified(it):
    assert (await it.get()).echo == {"sni": "inner.test"}


@case(**VERIFIED, proxy_ssl_name="other.test")
async def impostor(it):
    assert await it.status() == 502


@case(**VERIFIED)
async def verified_with_no_name(it):
    assert await it.status() in (502, 503)


@case()
async def usual_body(it):
    sizes = (1 << 20, (1 << 20) + 1)
    assert [await it.status(method="POST", data=io.BytesIO(bytes(n))) for n in sizes] == [200, 413]


@case(proxy_body_size="2K")
async def small_body(it):
    assert [await it.status(method="POST", data=bytes(n)) for n in (2048, 2049)] == [200, 413]


@case(proxy_connect_timeout="1", proxy_next_upstream="off", backend="full")
async def connect_timeout(it):
    annotations = nginx(proxy_connect_timeout="600", proxy_next_upstream="off")
    routes = {"patient.test/": "full", "patient.test/ready": "web"}
    await it.scene.stage.apply(ingress("patient", routes, annotations=annotations))
    await serves(it.scene.proxy, {"patient.test/ready": "web"})
    earlier = it.begin(host="patient.test")
    assert [await it.status(), await it.status(), earlier.done()] == [504, 504, False]


@case(proxy_read_timeout="1", pods=1)
async def read_timeout(it):
    assert await it.status("/?hold=ever") == 504


@case(proxy_send_timeout="1", proxy_body_size="0", backend="deaf")
async def send_timeout(it):
    assert await it.status(method="POST", data=io.BytesIO(bytes(LARGE))) == 504


@case(proxy_next_upstream="off", pods=2)
async def no_retry(it):
    assert (await it.status("/?drop=1"), it.seen) == (502, 1)


@case(proxy_next_upstream="error timeout http_502 http_503 http_504", pods=2)
async def retry_of_an_answer(it):
    assert (await it.status("/?status=503"), it.seen) == (503, 2)


@case(proxy_next_upstream_tries="2", pods=3)
async def tries(it):
    assert (await it.status("/?drop=1"), it.seen) == (502, 2)


@case(proxy_next_upstream_timeout="1", proxy_read_timeout="2", pods=2)
async def retry_timeout(it):
    assert (await it.status("/?hold=ever"), it.seen) == (504, 1)


@case(proxy_buffering="on", backend="odd")
async def buffered_answer(it):
    proxy = it.scene.proxy
    async with proxy.session.get(proxy.url("/large"), headers={"Host": it.host}) as unread:
        await it.scene.oddities.has_sent_all.wait()
        assert len(await unread.read()) == LARGE


@case(proxy_request_buffering="off", proxy_body_size="0", pods=1)
async def streamed_request(it):
    async def body():
        yield b"first"
        await until(lambda: it.seen)
        yield b"second"

    assert (await it.get(method="POST", data=body())).echo["body_bytes"] == 11


@case(proxy_buffer_size="16k", backend="odd")
async def long_headers(it):
    headers = (await it.get()).headers
    assert len(headers["X-Long"] + headers["X-Longer"]) == 13_000


@case(service_upstream="true", pods=1)
async def cluster_ip(it):
    # No kube-proxy runs here, so nothing is sent to it.
    found = await it.scene.stage.api.get(service("cluster-ip"))
    assert await it.endpoints() == {f"{found['spec']['clusterIP']}:80"}
