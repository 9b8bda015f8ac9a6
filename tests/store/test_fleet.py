import json

import pytest

from fairkeel.model.fleet import Fleet, Proxy, parse_fleet
from fairkeel.store.fleet import KEY, read_fleet


async def test_reads_the_live_proxies(redis, connection):
    now = redis.now_ms()
    about = {"name": "a:80", "version": 7, "active": {"x:1": 2}, "draining": {}, "out": [], "z": 1}
    fields = {
        "since": now - 2500,
        "alive": json.dumps({"new": now + 10**6, "one": now + 10**6, "dead": now}),
        "about:one": json.dumps(about),
        "about:dead": json.dumps({"name": "gone", "version": 1}),
        "load:one": b"\xff",
    }
    redis.client.hset(KEY, mapping=fields)

    expected = (Proxy("one", "a:80", 7, {"x:1": 2}), Proxy("new", "new", 0))
    assert await read_fleet(connection) == Fleet(expected, complete=True)


async def test_no_hash_is_no_fleet(redis, connection):
    assert await read_fleet(connection) == Fleet()
    redis.client.set(KEY, "x")
    assert await read_fleet(connection) == Fleet()


@pytest.mark.parametrize(
    ("since", "complete"), [("7500", True), ("7501", False), ("x", False), ("-Infinity", False)]
)
def test_a_young_hash_may_lack_proxies(since, complete):
    assert parse_fleet(10_000, {"since": since}).complete is complete


@pytest.mark.parametrize(
    "about",
    [
        "{",
        "[" * 10_000,
        '{"version":"9"}',
        '{"version":9,"name":5,"draining":{"api":3}}',
        '{"version":9,"draining":{"api":{"x:1":"many"}}}',
        '{"version":9,"active":{"x:1":-1}}',
        '{"version":9,"resolved":{"api":{"x:1":[]}}}',
    ],
    ids=lambda text: text[:50],
)
def test_a_damaged_report_is_that_of_a_proxy_that_is_behind(about):
    fleet = parse_fleet(0, {"alive": '{"p":"later"}', "about:p": about})
    assert fleet.proxies == (Proxy("p", "p", version=0),)


def test_namesakes_are_told_apart():
    about = '{"name":"a:80"}'
    fleet = parse_fleet(0, {"alive": '{"p":1,"q":1}', "about:p": about, "about:q": about})
    assert [proxy.name for proxy in fleet.proxies] == ["a:80 (p)", "a:80 (q)"]
