"""Endpoints given by name."""

import pytest

from e2e.harness.client import tally
from e2e.harness.control import backend, one_backend
from e2e.harness.waiting import settles, until


@pytest.fixture
async def twins(lab):
    """Two endpoints on one port."""
    a = await lab.echo("A", host="127.0.0.2")
    return a, await lab.echo("B", host="127.0.0.3", port=a.port)


async def reached(proxy, target="/"):
    return set(await proxy.tally(16, target))


async def test_traffic_follows_the_records_and_outlasts_a_failing_resolver(lab, twins):
    a, b = twins
    dns = await lab.dns()
    dns.records["api.test"] = [a.host]
    proxy = await lab.run(one_backend([f"api.test:{a.port}"]), "--resolver", dns.address)
    assert await reached(proxy) == {"A"}

    dns.records["api.test"] = [a.host, b.host]
    await settles(lambda: reached(proxy), {"A", "B"})
    dns.records["api.test"] = [b.host]
    await settles(lambda: reached(proxy), {"B"})

    dns.failing = True
    assert "api.test" in await until(lambda: proxy.problem("dns"))
    assert await reached(proxy) == {"B"}
    dns.failing = False
    await settles(lambda: proxy.problem("dns"), "")


async def test_a_record_is_asked_for_again_only_when_its_ttl_ends(lab, twins):
    a, _ = twins
    dns = await lab.dns()
    dns.ttl, dns.records = 300, {"lasting.test": [a.host], "brief.test": [a.host]}
    proxy = await lab.run(one_backend([f"lasting.test:{a.port}"]), "--resolver", dns.address)

    dns.ttl = 1
    await proxy.apply(one_backend([f"lasting.test:{a.port}", f"brief.test:{a.port}"]))
    await until(lambda: dns.asked.count("brief.test") >= 4)

    assert dns.asked.count("lasting.test") == 1


async def test_a_new_name_is_served_only_once_it_is_resolved(lab, twins):
    a, b = twins
    dns = await lab.dns()
    dns.records = {f"v{n}.test": [(a, b)[n % 2].host] for n in range(10)}
    proxy = await lab.run(one_backend([f"v0.test:{a.port}"]), "--resolver", dns.address)

    async with proxy.load(4) as replies:
        for n in range(1, 10):
            await proxy.apply(one_backend([f"v{n}.test:{a.port}"]))
            assert (await proxy.request()).name == "AB"[n % 2]

    assert set(tally(replies)) == {"A", "B"}


async def test_a_name_that_does_not_exist_closes_its_own_route_until_it_does(lab, twins):
    a, b = twins
    dns = await lab.dns()
    config = one_backend([a])
    config["routes"].append({"path": "/named", "backend": "named"})
    config["backends"]["named"] = backend([f"later.test.:{b.port}"])
    proxy = await lab.run(config, "--resolver", dns.address)
    assert (await reached(proxy), await reached(proxy, "/named")) == ({"A"}, {503})

    dns.records["later.test"] = [b.host]
    await settles(lambda: reached(proxy, "/named"), {"B"})
    del dns.records["later.test"]
    await settles(lambda: reached(proxy, "/named"), {503})


async def test_the_hosts_file_comes_before_dns(lab):
    (a,) = await lab.echoes("A")
    dns, redis = await lab.dns(), await lab.redis()
    lab.control(one_backend([f"localhost:{a.port}"]), redis.url)
    proxy = await lab.proxy(f"redis://localhost:{redis.port}", "--resolver", dns.address)

    assert await reached(proxy) == {"A"}
    assert dns.asked == []
