import json
from fractions import Fraction

import pytest

from fairkeel.allocation.figures import BudgetFigures, ClaimFigures, Figures
from fairkeel.allocation.messages import (
    ConsumerGrant,
    ConsumerReport,
    Grant,
    Grants,
    LevelGrant,
    LevelReport,
    PolicyGrant,
    PolicyReport,
    Report,
    Want,
)
from fairkeel.allocation.terms import Claim
from fairkeel.store import figures, fleet, grants, lease, wire
from fairkeel.store.grants import GrantStore, Mark, changes_to
from fairkeel.store.reports import Reports, Texts
from fairkeel.store.wire import Statement

LEVELS = {"web": LevelGrant(10, 5, 12), "rest": LevelGrant(4, 0, None)}
GRANTS = Grants(
    {"one": Grant(13, {"shop": PolicyGrant(14, LEVELS)}, {"api": 10})},
    {"job": ConsumerGrant(2, 1, {"wan": Fraction(1, 10)})},
)
CHANGES = changes_to({}, GRANTS, is_settled=True)


@pytest.fixture
def store(redis, connection):
    redis.client.set(lease.KEY, "us")
    return GrantStore(connection)


async def test_grants_are_stored_as_proxies_read_them_and_come_back_equal(redis, store):
    assert await store.write("us", CHANGES, replaces=Mark())

    fields = redis.client.hgetall(grants.HASH_KEY)
    levels = {
        "web": {"nominal": 10, "reserved": 5, "most": 12},
        "rest": {"nominal": 4, "reserved": 0},
    }
    assert json.loads(fields["one"]) == {
        "epoch": 13,
        "policies": {"shop": {"seats": 14, "levels": levels}},
        "backends": {"api": 10},
    }
    assert (fields["epoch:one"], fields["format"]) == ("13", "1")
    assert (await store.read(whole=True)).grants() == GRANTS
    assert not changes_to((await store.read()).fields, GRANTS, is_settled=True)


async def test_a_write_needs_the_lease_and_the_last_mark(redis, store):
    assert not await store.write("them", CHANGES, replaces=Mark())
    assert await store.write("us", {}, replaces=Mark())
    assert not await store.write("us", CHANGES, replaces=Mark())
    assert not redis.client.exists(grants.HASH_KEY, grants.BELL_KEY)


async def test_keys_of_the_wrong_type_are_replaced(redis, store):
    for key in (grants.HASH_KEY, grants.MARK_KEY, grants.BELL_KEY, grants.CONSUMERS_KEY, fleet.KEY):
        redis.client.rpush(key, "damage")
    reading = await store.read(whole=True)
    assert await store.write("us", CHANGES, replaces=reading.mark)
    assert (await store.read(whole=True)).grants() == GRANTS
    assert redis.client.xlen(grants.BELL_KEY) == 1


async def test_stale_consumers_are_dropped_while_others_keep_the_key_alive(redis, store):
    now = redis.now_ms()
    fields = {"old": "a", "heard:old": now - 3000, "new": "b", "heard:new": now + 2000}
    redis.client.hset(grants.CONSUMERS_KEY, mapping=fields)
    assert (await store.read()).texts.consumers.keys() == {"new"}
    assert set(redis.client.hkeys(grants.CONSUMERS_KEY)) == {"new", "heard:new"}


def texts(alive, **demands):
    return Texts(1000, json.dumps(alive), demands, {})


def test_only_a_report_that_changed_is_parsed_again():
    reports, alive = Reports(), {"one": 2000, "two": 2000}
    first = reports.parse(texts(alive, one='{"epoch":1}', two='{"epoch":1}')).proxies
    second = reports.parse(texts(alive, one='{"epoch":1}', two='{"epoch":2}')).proxies
    assert second["one"].report is first["one"].report
    assert second["two"].report.epoch == 2


def test_the_dead_and_ids_that_would_pass_for_other_fields_are_left_out():
    alive = dict.fromkeys(["one", "format", "epoch:one", "consumer:job", ""], 2000)
    assert Reports().parse(texts(alive | {"dead": 1000, "odd": "soon"})).proxies.keys() == {"one"}


LEVEL = {"held": 9, "use": 12, "width": 2, "want": {"api": [11, 13]}}
REPORT = {
    "epoch": 12,
    "policies": {"shop": {"capacity": 16, "use": 14, "levels": {"web": LEVEL}}},
    "backends": {"api": {"use": 10, "running": 9}},
}
STATEMENT = Statement("job", 1, ConsumerReport(Claim({"wan": Fraction(1, 10)}, maximum=2), 3, 4, 1))


def test_a_report_and_a_statement_are_read_in_full():
    level = LevelReport(held=9, use=12, width=2, want={"api": Want(11, 13)})
    policies = {"shop": PolicyReport(use=14, capacity=16, levels={"web": level})}
    assert wire.decode_report(json.dumps(REPORT)) == Report(12, policies, {"api": (10, 9)})
    assert wire.decode_statement(wire.encode_statement(STATEMENT)) == STATEMENT


def each_damaged(value, damage):
    """Copies of `value`, each with one place replaced."""
    yield damage
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from (value | {name: it} for it in each_damaged(inner, damage))
    elif isinstance(value, list):
        yield from ([it, *value[1:]] for it in each_damaged(value[0], damage))


@pytest.mark.parametrize("damage", [True, -(10**20), 10**20, float("nan"), [[]]])
@pytest.mark.parametrize(
    ("decode", "text"),
    [
        (wire.decode_report, json.dumps(REPORT)),
        (wire.decode_statement, wire.encode_statement(STATEMENT)),
        (wire.decode_grant, CHANGES["one"]),
        (wire.decode_consumer_grant, CHANGES["consumer:job"]),
    ],
    ids=["report", "statement", "grant", "consumer's grant"],
)
def test_damage_anywhere_reads_as_none(decode, text, damage):
    assert decode(text)
    for damaged in each_damaged(json.loads(text), damage):
        assert decode(json.dumps(damaged)) is None, damaged


async def test_figures_need_the_lease_and_expire(redis, connection, store):
    budget = BudgetFigures(*(Fraction(n, 10) for n in (10, 3, 7, 9)))
    totals = Figures(backends={"api": ClaimFigures(4, 3, 2, 1)}, budgets={"wan": budget})
    await figures.write_figures(connection, "them", totals)
    assert await figures.read_figures(connection) is None

    await figures.write_figures(connection, "us", totals)
    assert await figures.read_figures(connection) == totals
    assert 0 < redis.client.pttl(figures.KEY) <= figures.TTL_MS

    redis.client.set(figures.KEY, '{"budgets": {"wan": {"limit": NaN}}}')
    assert await figures.read_figures(connection) is None
