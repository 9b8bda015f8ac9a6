import asyncio

import pytest
from click.testing import CliRunner

from fairkeel.cli.main import main


def flow(key, held, waiting=0):
    return {"key": key, "held": held, "waiting": waiting}


def report(*flows, dry_run=False, **changes):
    web = {"exempt": False, "nominal": 4, "reserved": 2, "most": 6, "held": 3, "waiting": 1}
    web |= {"admitted": 50, "queued": 9, "refused": {"queue-full": 2, "time-out": 1}}
    ops = {"exempt": True, "nominal": 0, "reserved": 0, "held": 1}
    levels = {"web": web | {"flows": flows} | changes, "ops": ops}
    shop = {"seats": 5, "held": 4, "dry_run": dry_run, "levels": levels, "backends": {}}
    return {"version": 1, "policies": {"shop": shop}}


async def test_sums_the_policies_over_the_fleet(redis, admin, call):
    redis.report(
        one=report(flow("a", 3), flow("b", 2), flow("c", 1), flow("d", 1)),
        two=report(flow("b", 0, 2), flow("e", 1), flow("f", 1), most=None),
        new={"version": 1, "policies": []},
    )

    shop = (await call(admin, "/v1/status"))[1]["policies"]["shop"]

    assert (shop["seats"], shop["held"], shop["proxies"], shop["dryRun"]) == (10, 8, 2, False)
    assert shop["levels"]["web"] == {
        "exempt": False,
        "nominal": 8,
        "reserved": 4,
        "most": None,
        "held": 6,
        "waiting": 2,
        "admitted": 100,
        "queued": 18,
        "refused": {"queue-full": 4, "concurrency-limit": 0, "time-out": 2},
        "flows": [flow("b", 2, 2), flow("a", 3), flow("c", 1), flow("d", 1), flow("e", 1)],
    }


@pytest.mark.parametrize(
    "policies",
    [
        "shop",
        {"shop": 5},
        {"shop": {"seats": "many", "levels": [1]}},
        {"shop": {"levels": {"web": {"held": -1, "refused": 3, "flows": {"key": "a"}}}}},
        {"shop": {"levels": {"web": {"held": 1e400, "flows": [7, {"key": []}]}}}},
    ],
)
async def test_a_damaged_policy_hides_nothing_else(redis, admin, call, policies):
    redis.report(bad={"version": 1, "policies": policies}, good=report(flow("a", 3)))

    _, status = await call(admin, "/v1/status")

    web = status["policies"]["shop"]["levels"]["web"]
    assert (web["held"], web["flows"]) == (3, [flow("a", 3)])
    assert [proxy["version"] for proxy in status["fleet"]["proxies"]] == [1, 1]


async def test_the_command_shows_each_level_and_marks_a_dry_run(redis, admin):
    redis.report(one=report(flow("acme \x1b[31m", 3, 1), dry_run=True))

    words = ["status", "--admin", admin.address]
    text = (await asyncio.to_thread(CliRunner().invoke, main, words)).stdout

    assert text[text.index("Policy") :].splitlines() == [
        "Policy shop: 4 of 5 seats held",
        "  dry run: no request really waits or is refused",
        "  Level         Nominal  Reserved  Most  Held  Waiting  Admitted  Queued  Refused",
        "  ops (exempt)        0         0     -     1        0         0       0        0",
        "  web                 4         2     6     3        1        50       9        3",
        "    refused: 2 queue-full, 1 time-out",
        r"    flow acme \x1b[31m: 3 held, 1 waiting",
    ]
