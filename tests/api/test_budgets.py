import pytest

from e2e.harness.budgets import metrics_of
from e2e.harness.waiting import settles
from tests.granting import Rig, configured, wan


@pytest.fixture
async def admin(new_admin):
    return await new_admin(config=wan())


@pytest.fixture
async def rig(redis, admin):
    rig = await Rig(redis, admin.plane, alone=True).start()
    rig.demand = {"one": 30, "two": 2}
    await rig.run(3)
    return rig


async def in_force(admin, call):
    _, shown = await call(admin, "/v1/budgets")
    api = shown["backends"]["api"]
    return shown["budgets"]["wan"]["limit"], api["uses"]["wan"], api["share"]


async def test_a_standby_shows_the_figures_of_the_publisher(new_admin, admin, rig, call):
    standby = await new_admin(config=wan())
    await rig.run()
    _, shown = await call(standby, "/v1/budgets")

    assert shown["budgets"] == {
        "wan": {"policy": "fair", "limit": 100, "use": 100, "demand": 320, "granted": 100}
    }
    assert shown["backends"]["api"]["allowed"] == 10
    assert shown["backends"]["api"]["proxies"] == {
        "one": {"running": 8, "demand": 30, "granted": 8},
        "two": {"running": 2, "demand": 2, "granted": 2},
    }


async def test_with_nobody_allocating_the_totals_are_unknown(admin, call):
    _, shown = await call(admin, "/v1/budgets")
    assert not shown["allocating"]
    assert shown["budgets"]["wan"]["use"] is shown["backends"]["api"]["demand"] is None


async def test_settings_reach_the_grants_through_a_standby_until_cleared(new_admin, rig, call):
    standby = await new_admin(config=wan())
    settings = {"limit/wan": 50, "cost/api/wan": 2.5, "share/api": 3}
    assert (await call(standby, "/v1/budgets", {"settings": settings}))[0] == 200
    await rig.run(2)
    assert rig.granted() == {"one": 18, "two": 2}

    _, answer = await call(standby, "/v1/budgets/clear", {"settings": ["cost/api/wan"]})
    assert [(it["name"], it["value"]) for it in answer["settings"]] == [("cost/api/wan", 10)]
    await rig.run(2)
    assert rig.granted() == {"one": 3, "two": 2}
    assert await in_force(await new_admin(config=wan()), call) == (50, 10, 3)


async def test_a_setting_expires(admin, call):
    _, answer = await call(admin, "/v1/budgets", {"settings": {"limit/wan": 50}, "ttl": "1s"})
    assert (answer["settings"][0]["value"], answer["settings"][0]["expiresIn"] <= 1) == (50, True)
    await settles(lambda: in_force(admin, call), (100, 10, 1))


async def test_clearing_all_takes_damaged_and_orphaned_settings_but_no_weight(redis, admin, call):
    weight = {"backend": "api", "endpoint": "127.0.0.1:9001", "weight": 2}
    await call(admin, "/v1/weights", {"weights": [weight]})
    fields = {"limit/wan": '{"value": "x"}', "limit/gone": '{"value": 1}'}
    redis.client.hset("fairkeel:overrides", mapping=fields)
    _, shown = await call(admin, "/v1/budgets")
    assert shown["damaged"] == ["limit/wan"]
    assert [(it["name"], it["configured"]) for it in shown["settings"]] == [("limit/gone", None)]

    await call(admin, "/v1/budgets/clear", {"all": True})
    left = {name for name in redis.client.hkeys("fairkeel:overrides") if "/" in name}
    assert left == {"weight/api/127.0.0.1:9001"}


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"limit/wna": 1}, 'did you mean "limit/wan"'),
        ({"wan": 1}, "write limit/BUDGET"),
        ({"weight/api/127.0.0.1:9001": 1}, "write limit/BUDGET"),
        ({"limit/wan": -1}, "from 0 to"),
        ({"limit/wan": float("nan")}, "from 0 to"),
        ({"limit/wan": "5"}, "must be a number"),
        ({"cost/api/wan": 0}, "from 0.000001 to"),
        ({"cost/api/wan": 101}, '101 can never fit in "wan", whose limit is 100'),
    ],
)
async def test_one_bad_setting_refuses_them_all(admin, call, settings, complaint):
    status, answer = await call(admin, "/v1/budgets", {"settings": {"share/api": 2, **settings}})
    assert (status, answer["field"]) == (400, f"settings.{next(iter(settings))}")
    assert complaint in answer["error"]
    assert await in_force(admin, call) == (100, 10, 1)


async def test_a_limit_may_go_below_a_cost_with_a_warning_or_rise_with_it(admin, call):
    _, answer = await call(admin, "/v1/budgets", {"settings": {"limit/wan": 0}})
    warning = 'a request to "api" costs 10 of "wan", whose limit is 0, so none can start'
    assert answer["warnings"] == (await call(admin, "/v1/budgets"))[1]["warnings"] == [warning]

    _, answer = await call(
        admin, "/v1/budgets", {"settings": {"cost/api/wan": 150, "limit/wan": 300}}
    )
    assert answer["warnings"] == []


async def test_only_the_publisher_exports_demand_and_only_with_redis(redis, new_admin, admin, rig):
    kinds = ("fairkeel_backend_", "fairkeel_budget_")
    assert await metrics_of(admin, *kinds) == {
        'fairkeel_backend_demand{backend="api"}': 32,
        'fairkeel_backend_demand_allowed{backend="api"}': 10,
        'fairkeel_budget_limit{budget="wan"}': 100,
        'fairkeel_budget_use{budget="wan"}': 100,
        'fairkeel_budget_demand{budget="wan"}': 320,
        'fairkeel_budget_granted{budget="wan"}': 100,
    }
    assert await metrics_of(await new_admin(config=wan()), *kinds) == {}
    redis.kill()
    assert await metrics_of(admin, *kinds) == {}


async def test_the_demand_for_an_unlimited_backend_is_its_open_requests(redis, new_admin):
    admin = await new_admin(api=["127.0.0.1:9001", "db.internal:9003"], idle=["127.0.0.1:9002"])
    redis.report(
        one={"active": {"127.0.0.1:9001": 2}},
        two={
            "active": {"127.0.0.1:9001": 1, "10.0.0.1:9003": 4},
            "resolved": {"api": {"10.0.0.1:9003": "db.internal:9003"}},
        },
    )
    metrics = await metrics_of(admin)
    assert metrics['fairkeel_backend_demand{backend="api"}'] == 7
    assert metrics['fairkeel_backend_demand_allowed{backend="api"}'] == 7
    assert metrics['fairkeel_backend_demand{backend="idle"}'] == 0


async def test_status_names_a_standby_that_differs(new_admin, admin, call):
    standby = await new_admin(config=configured(api={}))
    for _ in range(3):
        await standby.plane.peers.round("b/127.0.0.1:9900")
        await admin.plane.peers.round("a/127.0.0.1:9900")
    _, status = await call(admin, "/v1/status")
    assert status["standbys"] == [{"name": "b/127.0.0.1:9900", "differs": True}]
