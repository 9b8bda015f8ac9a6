"""What a backend's settings need a location of their own for: 5xx retries and verification."""

import grpc
import pytest
import trustme

from e2e.harness.admission import is_at_rest, one_level
from e2e.harness.configs import STREAMED, by_name, https, routes
from e2e.harness.control import backend
from e2e.harness.extension import start
from e2e.harness.rpc import RpcBackend, RpcClient
from e2e.harness.tls import SecureBackend, run_tls
from e2e.harness.uploads import upload
from e2e.harness.waiting import settles, until

NO_EJECTION = {"outlierEjection": {"enabled": False}}
ON_5XX = {"retry": {"on5xx": True}}


async def test_a_5xx_answer_is_retried_while_a_try_is_left_and_counts_against_its_endpoint(lab):
    a, b, c = echoes = await lab.echoes("ABC")
    sick = await lab.echo("S", fail_rate=1, fail_status=503)
    config = by_name(
        api=backend(echoes, **ON_5XX, **NO_EJECTION),
        mixed=backend([sick, a], **ON_5XX, outlierEjection={"baseTime": "1m"}),
        late=backend([a, b], retry={"on5xx": True, "timeout": "10ms"}, **NO_EJECTION),
        seated=backend(echoes, **ON_5XX, **NO_EJECTION, flowPolicy="shop"),
    )
    config["flowPolicies"] = {"shop": {"seatsPerEndpoint": 1} | one_level()}
    config["routes"] += routes(streamed=STREAMED)
    proxy = await lab.run(config, workers=2)

    async def tries(target, **options):
        before = sum(it.seen for it in echoes)
        reply = await proxy.request(target, **options)
        return reply.status, reply.name is not None, sum(it.seen for it in echoes) - before

    for status in (502, 503, 504):
        assert await tries(f"/api?status={status}") == (status, True, 3)
    assert await tries("/api?status=500") == (500, True, 1)
    assert await tries("/api?status=503", method="POST", data="x") == (503, True, 1)
    assert await tries("/api?status=503", method="PUT", data="x") == (503, True, 3)
    assert await tries("/streamed?status=503") == (503, True, 3)
    assert await tries("/late?status=503&delay=0.05") == (503, False, 1)

    assert await proxy.tally(40, "/mixed") == {"A": 40}
    assert await proxy.counts([sick], "mixed", "state") == ["ejected"]

    # The retry waits for room, and then is still one that retries a 503.
    await proxy.hold(2, echoes, path="/seated")
    (free,) = (it for it in echoes if not it.held())
    served = free.served
    retried = proxy.begin("/seated?status=503")
    await until(lambda: free.served > served)
    before = sum(it.seen for it in echoes)
    for echo in echoes:
        echo.release()
    assert ((await retried).status, sum(it.seen for it in echoes) - before) == (503, 2)
    await until(lambda: is_at_rest(proxy))
    await settles(lambda: proxy.counts([a, b, c]), [0, 0, 0])


async def test_a_verified_backend_gets_only_connections_that_were_verified_for_its_name(
    lab, tmp_path
):
    authority, bundle = trustme.CA(), tmp_path / "authorities.pem"
    bundle.write_bytes(b"\xef\xbb\xbf" + authority.cert_pem.bytes().replace(b"\n", b"\r\n"))
    known = lab.keep(
        await SecureBackend().start(issuer=authority.create_child_ca().create_child_ca())
    )
    unknown = lab.keep(await SecureBackend().start())
    rpc = lab.keep(await RpcBackend("R").start(tls=True, issuer=authority))
    dns = await lab.dns()
    dns.records = {"stranger.test": ["127.0.0.1"]}

    def tls(name="stranger.test", verify=True):
        return {"tls": {"verify": verify, "serverName": name}}

    check = {"interval": "50ms", "timeout": "10s"}
    config = by_name(
        lax=https(known, unknown, **tls(verify=False), algorithm="round_robin"),
        misnamed_lax=https(known, **tls("other.test", verify=False), healthCheck=check),
        good=https(known, **tls(), **ON_5XX),
        by_dns=https(f"stranger.test:{known.port}", tls={"verify": True}),
        misnamed=https(known, **tls("other.test")),
        unknown=https(unknown, **tls()),
        mixed=https(unknown, known, **tls(), **NO_EJECTION),
        rpc=backend([rpc], protocol="grpcs", **tls()),
        misnamed_rpc=backend([rpc], protocol="grpcs", **tls("other.test")),
        empty=backend([]),
    )
    for path in ("rpc", "misnamed_rpc"):
        (route,) = (it for it in config["routes"] if it["backend"] == path)
        route["rewrite"] = "/test.Echo/Describe"
    for name in ("good", "unknown"):
        pages = {"statuses": [503], "backend": name}
        config["routes"].append({"path": f"/page/{name}", "backend": "empty", "errorPages": pages})
    flags = "--backend-ca", bundle, "--resolver", dns.address
    proxy = await run_tls(lab, config, *flags, workers=1)

    # These leave idle connections to the same addresses, for the same names.
    lax = [(await proxy.request(path)).echo for path in ("/lax", "/lax", "/misnamed_lax")]
    assert [it["sni"] for it in lax] == ["stranger.test", "stranger.test", "other.test"]
    first, again = [(await proxy.request("/good")).echo["connection"] for _ in range(2)]
    assert first == again
    expected = {"misnamed": 502, "unknown": 502, "by_dns": 200, "page/good": 200}
    expected |= {"page/unknown": 503}
    assert {it: (await proxy.request(f"/{it}")).status for it in expected} == expected
    assert {(await proxy.request("/mixed")).echo["connection"] for _ in range(4)} == {first}
    assert await until(lambda: known.probed_as) == {"other.test"}

    channel = lab.keep(RpcClient(proxy)).channel
    assert b'"name": "R"' in await channel.unary_unary("/rpc/Anything")(b"")
    with pytest.raises(grpc.aio.AioRpcError, match="UNAVAILABLE"):
        await channel.unary_unary("/misnamed_rpc/Anything")(b"")
    assert rpc.seen == 1


async def test_with_nothing_to_verify_by_a_verified_backend_is_not_served(lab):
    secure = lab.keep(await SecureBackend().start())
    config = by_name(api=https(secure, tls={"verify": True, "serverName": "stranger.test"}))
    proxy = await lab.run(config, workers=1)

    assert (await proxy.request("/api")).status == 503
    assert "start it with --backend-ca FILE" in await proxy.problem("tls.verify")


async def test_an_nginx_conf_without_the_named_locations_serves_what_needs_none(lab):
    echo = await lab.echo("A")
    config = by_name(api=backend([echo]), retried=backend([echo], **ON_5XX))
    config["routes"] += routes(
        small={"maxBodySize": 10},
        streamed=STREAMED,
        paged={"errorPages": {"statuses": [503]}},
        hosted={"upstreamHost": "inner.test"},
    )
    proxy = await start(lab, config)

    subjects = {"retried": "retry.on5xx", "streamed": "buffering", "paged": "errorPages"}
    for path, subject in (subjects | {"hosted": "$fairkeel_upstream_host"}).items():
        assert (await proxy.request(f"/{path}")).status == 503
        assert "503, as nginx.conf lacks" in await proxy.problem(subject)
    assert echo.seen == 0
    for size, status in ((10, 200), (11, 413)):
        for length in (size, None):
            sending = await upload(lab, proxy, "/small", length=length)
            assert (await sending.send(size).reply()).status == status
