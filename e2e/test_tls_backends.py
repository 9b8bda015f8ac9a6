"""Backends that speak HTTPS."""

import ssl

import pytest

from e2e.harness.configs import by_name, https
from e2e.harness.control import backend, one_backend
from e2e.harness.ports import free_address, free_port
from e2e.harness.tls import SecureBackend
from e2e.harness.waiting import settles, until

POOLS = 32  # for TLS and gRPC, in each worker


@pytest.fixture
async def secure(lab):
    return lab.keep(await SecureBackend().start())


async def run(lab, config, *names):
    """With one worker, whose pools every request meets."""
    dns = await lab.dns()
    dns.records = {name: ["127.0.0.1"] for name in names}
    return await lab.run(config, "--resolver", dns.address, workers=1)


async def test_a_request_is_retried_forwarded_and_released_as_over_http(lab, secure):
    older = lab.keep(await SecureBackend().start(ssl.TLSVersion.TLSv1_2))
    api = https(free_address(), secure, older, outlierEjection={"enabled": False})
    proxy = await run(lab, by_name(api=api))

    for _ in range(9):
        reply = await proxy.request("/api/./a%2Fb?c", method="POST", host="shop.test", data="hi")
        seen = [reply.echo[field] for field in ("sni", "target", "host", "body")]
        assert seen == [None, "/api/a%2Fb?c", "shop.test", "hi"]
        assert reply.echo["connection"] == 1
    await settles(lambda: proxy.counts([secure, older]), [0, 0])


async def test_one_address_under_many_names_and_protocols_shares_no_connection(lab, secure):
    names = {f"n{number}": f"n{number}.test" for number in range(POOLS + 1)}
    named = {label: https(f"{name}.:{secure.port}") for label, name in names.items()}
    config = by_name(plain=backend([secure]), bare=https(secure), **named)
    proxy = await run(lab, config, *names.values())

    async def visit():
        return [(await proxy.request(f"/{label}")).echo for label in ["bare", *names]]

    first, second = await visit(), await visit()

    assert [it["sni"] for it in first + second] == [None, *names.values()] * 2
    reused = [a["connection"] == b["connection"] for a, b in zip(first, second, strict=True)]
    assert reused == [True] * POOLS + [False] * 2
    assert (await proxy.request("/plain")).status == 502


async def test_each_attempt_carries_the_name_of_its_own_endpoint(lab, secure):
    bare = lab.keep(await SecureBackend().start())
    endpoints = f"dead.test:{free_port()}", f"live.test:{secure.port}", bare
    api = https(*endpoints, outlierEjection={"enabled": False})
    proxy = await run(lab, by_name(api=api), "dead.test", "live.test")

    assert {(await proxy.request("/api")).echo["sni"] for _ in range(12)} == {"live.test", None}


async def test_a_retry_never_sends_plain_text_to_a_backend_that_has_turned_to_tls(lab):
    old, new = await lab.echoes("ON")
    proxy = await run(lab, one_backend([old, {"address": free_address()}]))
    (held,) = await proxy.hold(1, [old])

    await proxy.apply(one_backend([new], protocol="https"))
    await old.close()

    assert (await held).status == 502
    assert new.seen == 0


async def test_health_checks_speak_tls(lab, secure):
    plain = await lab.echo("P")
    check = {"interval": "50ms", "timeout": "10s"}
    api = https(f"api.test:{secure.port}", plain, healthCheck=check)
    proxy = await run(lab, by_name(api=api), "api.test")

    async def states():
        return await proxy.counts([secure, plain], field="state")

    assert await until(lambda: secure.probed_as) == {"api.test"}
    await settles(states, ["ready", "unhealthy"])
    secure.healthy = False
    await settles(states, ["unhealthy", "unhealthy"])
    secure.healthy = True
    await settles(states, ["ready", "unhealthy"])
