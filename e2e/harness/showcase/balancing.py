"""Algorithms, affinity and canaries."""

from http.cookies import SimpleCookie

from e2e.harness.showcase.scene import Cases
from e2e.harness.waiting import until

case = CASES = Cases()


async def names_while_one_is_busy(it):
    """The busy one is "a", and the idle one "b"."""
    await it.scale(1)
    for _ in range(5):
        it.begin("/?hold=ever")
    await until(lambda: it.pods[0].held() == 5)
    await it.scale(2)
    return set(await it.names(12))


async def session(it):
    reply = await it.get()
    return reply.name, {"Cookie": reply.headers["Set-Cookie"].partition(";")[0]}


async def names_after_growth(it):
    await it.scale(1)
    sessions = [await session(it) for _ in range(20)]
    await it.scale(3)
    return {(await it.get("/", cookie)).name for _, cookie in sessions}


async def share(it, headers=None):
    return set(await it.names(4, "/", headers))


@case(load_balance="round_robin", pods=2)
async def round_robin(it):
    assert await names_while_one_is_busy(it) == {"a", "b"}


@case(load_balance="least_conn", pods=2)
async def least_conn(it):
    assert await names_while_one_is_busy(it) == {"b"}


@case(upstream_hash_by="$host$request_uri", pods=3)
async def hashing(it):
    picks = [set(await it.names(3, f"/{key}")) for key in range(20)]
    assert {len(names) for names in picks} == {1}
    assert len(set().union(*picks)) > 1


@case(
    affinity="cookie",
    session_cookie_name="route",
    session_cookie_path="/shop",
    session_cookie_domain=".example.test",
    session_cookie_max_age="600",
    session_cookie_expires="600",
    session_cookie_secure="true",
    session_cookie_samesite="strict",
    pods=3,
)
async def affinity(it):
    cookie = SimpleCookie((await it.get()).headers["Set-Cookie"])["route"]
    attributes = [cookie[name] for name in ("path", "domain", "max-age", "secure", "samesite")]
    assert attributes == ["/shop", "example.test", "600", True, "Strict"]
    assert cookie["expires"].endswith("GMT")
    name, headers = await session(it)
    assert await it.names(6, "/", headers) == [name] * 6


@case(affinity="cookie", pods=3)
async def balanced_sessions(it):
    assert await names_after_growth(it) != {"a"}


@case(affinity="cookie", affinity_mode="persistent", pods=3)
async def persistent_sessions(it):
    assert await names_after_growth(it) == {"a"}


@case(affinity="cookie", session_cookie_change_on_failure="true", pods=2)
async def change_on_failure(it):
    name, headers = await session(it)
    await next(pod for pod in it.pods if pod.name == name).close()
    reply = await it.get("/", headers)
    assert (reply.status, reply.name != name, "Set-Cookie" in reply.headers) == (200, True, True)


@case(second={"canary_by_header": "X-Try", "canary_by_cookie": "try"})
async def canary_by_choice(it):
    assert await share(it) == await share(it, {"X-Try": "never", "Cookie": "try=always"}) == {"web"}
    assert await share(it, {"X-Try": "always"}) == {"next"}
    assert await share(it, {"Cookie": "try=always"}) == {"next"}


@case(second={"canary_by_header": "X-Try", "canary_by_header_value": "yes"})
async def canary_by_value(it):
    assert [await share(it, {"X-Try": text}) for text in ("yes", "always")] == [{"next"}, {"web"}]


@case(second={"canary_by_header": "X-Try", "canary_by_header_pattern": "^v[0-9]$"})
async def canary_by_pattern(it):
    assert [await share(it, {"X-Try": text}) for text in ("v2", "v22")] == [{"next"}, {"web"}]


@case(second={"canary_weight": "100"})
async def canary_for_all(it):
    assert await share(it) == {"next"}


@case(second={"canary_weight": "100", "canary_weight_total": "200"})
async def canary_for_half(it):
    assert set(await it.names(30)) == {"web", "next"}


@case(allowlist_source_range="10.0.0.1", second={"canary_weight": "100", "auth_type": "digest"})
async def canary_guards(it):
    assert [await it.status_from(address) for address in ("10.0.0.1", "10.0.0.2")] == [200, 403]


async def names_for_a_session_that_asks_for_the_canary(it):
    _, cookie = await session(it)
    return await share(it, cookie | {"X-Try": "always"})


@case(affinity="cookie", second={"canary_by_header": "X-Try"})
async def sticky_canary(it):
    assert await names_for_a_session_that_asks_for_the_canary(it) == {"web"}


@case(affinity="cookie", second={"canary_by_header": "X-Try", "affinity_canary_behavior": "legacy"})
async def legacy_canary(it):
    assert await names_for_a_session_that_asks_for_the_canary(it) == {"next"}
