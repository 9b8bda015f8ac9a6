import pytest

from e2e.harness.waiting import until
from fairkeel.store.grants import CONSUMERS_KEY
from tests.granting import Rig, configured

BUDGETS = {"wan": {"limit": 100}, "db": {"limit": 3}}
CONFIG = configured(BUDGETS, api={"uses": {"wan": 10}})


class Consumer:
    def __init__(self, admin, call, **terms):
        self.admin, self.call = admin, call
        self.body = {"name": "job", "uses": {"wan": 20}, **terms}
        self.status = None

    @property
    def units(self):
        return self.body["grant"]["units"]

    async def renew(self):
        self.status, answer = await self.call(self.admin, "/v1/consumers", self.body)
        self.body |= {name: answer[name] for name in ("id", "grant") if name in answer}
        return answer

    async def release(self):
        await self.call(self.admin, "/v1/consumers/release", {"id": self.body["id"]})


@pytest.fixture
async def admin(new_admin):
    return await new_admin(config=CONFIG)


@pytest.fixture
async def rig(redis, admin):
    rig = await Rig(redis, admin.plane).start()
    rig.demand = {"one": 50}
    await rig.run(4)
    return rig


@pytest.fixture
async def job(new_admin, rig, call):
    """It runs one unit, and speaks to a standby."""
    job = Consumer(await new_admin(config=CONFIG), call)
    await rig.run(3, job.renew)
    assert (job.units, rig.granted()) == (1, {"one": 8})
    job.body["running"] = 1
    await rig.run(each=job.renew)
    return job


async def test_a_unit_takes_all_of_its_budgets_or_none(admin, rig, call):
    job = Consumer(admin, call, uses={"wan": 5, "db": 1.5}, demand=6)
    await rig.run(3, job.renew)
    assert (job.units, rig.granted()) == (2, {"one": 9})

    _, shown = await call(admin, "/v1/budgets")
    [row] = shown["consumers"]
    assert (row["id"], row["name"], row["demand"], row["granted"]) == (job.body["id"], "job", 6, 2)


async def test_a_release_frees_the_grant_at_once_and_for_good(rig, job):
    await job.release()
    await job.renew()
    assert job.status == 410
    await rig.run()
    assert rig.granted() == {"one": 10}


async def test_silence_loses_the_grant(redis, rig, job):
    assert 0 < redis.client.pttl(CONSUMERS_KEY) <= 3000
    await rig.run(2)
    assert rig.granted() == {"one": 8}
    await rig.run(1.5)
    assert rig.granted() == {"one": 10}
    assert (await job.renew())["lost"]


async def test_a_lowered_limit_counts_what_runs_and_takes_nothing_from_it(admin, rig, job, call):
    await call(admin, "/v1/budgets", {"settings": {"limit/wan": 15}})
    await rig.run(5, job.renew)
    assert (job.status, job.units, rig.granted()) == (200, 0, {"one": 0})

    waiting = Consumer(admin, call)
    assert "waits until it is raised" in (await waiting.renew())["warnings"][0]


@pytest.mark.parametrize("is_emptied", [False, True])
async def test_the_grant_outlives_its_control_plane(redis, admin, rig, job, is_emptied):
    admin.rounds.cancel()
    job.admin.rounds.cancel()
    redis.client.delete("fairkeel:publisher", CONSUMERS_KEY)
    if is_emptied:
        redis.client.flushall()
        await job.admin.plane.publisher.reconcile()

    async def is_publisher():
        await job.admin.plane.publisher.reconcile()
        return job.admin.plane.publisher.role == "publisher"

    await until(is_publisher)
    rig.plane = job.admin.plane
    await rig.start()

    async def keeps_it():
        await job.renew()
        assert (job.status, job.units) == (200, 1)

    await rig.run(6, keeps_it)
    assert rig.granted() == {"one": 8}


async def test_a_consumer_keeps_running_when_its_budget_leaves_the_file(admin, rig, job):
    for each in (admin, job.admin):
        each.plane.desired.update(configured({"db": {"limit": 3}}, api={"uses": {"db": 1}}), ())
    await rig.run(4, job.renew)
    assert (job.status, job.units) == (200, 0)


@pytest.mark.parametrize(
    ("terms", "field", "complaint"),
    [
        ({"uses": {"wna": 1}}, "uses.wna", 'did you mean "wan"'),
        ({"uses": {"db": 3.5}}, "uses.db", "can never fit"),
        ({"uses": {"db": 0}}, "uses.db", "from 0.000001"),
        ({"uses": {}}, "uses", "must not be empty"),
        ({"name": ""}, "name", "must not be empty"),
        ({"share": -1}, "share", "from 0.000001"),
        ({"demand": 1.5}, "demand", "a whole number"),
        ({"min": 2, "max": 1}, "min", "more than max"),
        ({"id": "heard:x"}, "id", "is not an id"),
        ({"grant": {"epoch": 1, "units": 1}}, "id", "is needed"),
    ],
)
async def test_bad_terms_are_refused_and_not_stored(redis, admin, call, terms, field, complaint):
    answer = await Consumer(admin, call, **terms).renew()
    assert answer["field"] == field
    assert complaint in answer["error"]
    assert not redis.client.exists(CONSUMERS_KEY)
