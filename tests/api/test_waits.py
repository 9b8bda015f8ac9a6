import pytest

from e2e.harness.waiting import settles
from fairkeel.model.fleet import Fleet, Proxy
from fairkeel.model.progress import pending
from fairkeel.model.weights import Target

SET, A, B = "/v1/weights", "127.0.0.1:9001", "127.0.0.1:9002"
BUSY = {"version": 2, "active": {A: 2}, "draining": {"api": {A: 2}}}


@pytest.fixture
async def admin(new_admin):
    return await new_admin()


def switch(wait, **fields):
    weights = [{"backend": "api", "endpoint": e, "weight": w} for e, w in ((A, 0), (B, 2))]
    return {"weights": weights, "wait": wait, **fields}


async def test_applied_once_every_proxy_serves_it(redis, admin, call):
    redis.report(one=BUSY, two={"version": 1})
    status, answer = await call(admin, SET, switch("applied", timeout="1s"))

    assert (status, answer["state"], redis.weights()) == (504, "stored", [0, 2])
    assert answer["error"] == "not applied after 1s: snapshot 2 is not yet on two; the change stays"
    assert answer["pending"] == {"proxies": [{"name": "two", "version": 1}], "endpoints": []}

    redis.report(one=BUSY, two={"version": 3})
    status, answer = await call(admin, SET, switch("applied"))
    assert (status, answer["state"], answer["version"]) == (200, "applied", 2)


async def test_drained_once_nothing_is_open(redis, admin, call):
    redis.report(one=BUSY, two={"version": 2})
    status, answer = await call(admin, SET, switch("drained", timeout="1s"))
    assert status == 504
    assert answer["pending"]["endpoints"] == [
        {"backend": "api", "endpoint": A, "active": 2, "proxies": {"one": 2}}
    ]

    # The same address may go on serving another backend.
    redis.report(one={"version": 2, "active": {A: 2}, "draining": {"web": {A: 2}}})
    assert (await call(admin, SET, switch("drained")))[1]["state"] == "drained"


async def test_a_standby_waits_for_the_publisher(redis, admin, new_admin, call):
    standby = await new_admin()
    redis.report(one={"version": 2})
    status, answer = await call(standby, SET, switch("applied"))
    assert (standby.plane.publisher.role, status, answer["version"]) == ("standby", 200, 2)


async def test_what_is_not_published_is_not_applied(redis, admin, call):
    admin.rounds.cancel()
    redis.report(one={"version": 99})
    status, answer = await call(admin, SET, switch("applied", timeout="500ms"))
    assert (status, answer["version"]) == (504, None)


async def test_a_weight_that_is_taken_back_is_not_drained(redis, admin, call):
    redis.report(one=BUSY)
    waiting = admin.spawn(call(admin, SET, switch("drained")))
    await settles(redis.weights, [0, 2])

    await call(admin, f"{SET}/clear", {"weights": [{"backend": "api", "endpoint": A}]})
    redis.report(one={"version": 3, "active": {A: 2}})

    status, answer = await waiting
    assert status == 409
    assert f"api/{A} expired or was changed" in answer["error"]


async def test_an_endpoint_that_leaves_the_file_is_not_thereby_drained(
    redis, admin, call, config_of
):
    redis.report(one=BUSY)
    waiting = admin.spawn(call(admin, SET, switch("drained", timeout="2s")))
    await settles(redis.weights, [0, 2])

    admin.plane.desired.update(config_of(api=[B]), [])
    redis.report(one={"version": 3, "active": {A: 2}})

    status, answer = await waiting
    assert (status, answer["pending"]["endpoints"][0]["active"]) == (504, 2)


async def test_a_wait_outlasts_a_restart_of_redis(redis, admin, call):
    waiting = admin.spawn(call(admin, SET, switch("applied")))
    await settles(redis.weights, [0, 2])

    redis.kill()
    await redis.up()
    redis.report(one={"version": 2})

    assert (await waiting)[1]["state"] == "applied"


def test_silence_is_not_success():
    assert pending(Fleet((), complete=True), 1).reason == "no proxy reports to Redis"
    assert (
        "may not have reported" in pending(Fleet((Proxy("p", "p", 1),), complete=False), 1).reason
    )


def test_a_large_fleet_gives_a_short_reason():
    draining = {"api": {A: 1}}
    proxies = tuple(Proxy(str(n), f"p{n}", 1, draining=draining) for n in range(40))
    assert pending(Fleet(proxies, complete=True), 2, [Target("api", A)]).reason == (
        "snapshot 2 is not yet on p0, p1, p2, p3, p4 and 35 more; "
        f"requests are still open to api/{A} (40)"
    )
