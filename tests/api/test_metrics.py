import json
import os
import signal
from dataclasses import replace
from datetime import UTC, datetime
from importlib.metadata import version

import psutil
import pytest

from e2e.harness.budgets import metrics_of
from e2e.harness.waiting import settles, until
from fairkeel.model.certificates import Certificate
from fairkeel.model.config import Route
from fairkeel.model.filters.chain import closed
from fairkeel.model.problem import Problem
from fairkeel.model.snapshot import FORMAT

PREFIX = "fairkeel_control_"
OWN = {
    "snapshot_version": 1,
    'problems{severity="error"}': 0,
    'problems{severity="warning"}': 0,
    "routes": 1,
    "closed_routes": 0,
    "backends": 1,
}


async def control(admin):
    return {name.removeprefix(PREFIX): it for name, it in (await metrics_of(admin, PREFIX)).items()}


async def test_a_standby_speaks_of_itself_and_the_publisher_also_of_the_fleet(
    redis, admin, new_admin
):
    standby = await new_admin()
    redis.report(one={"version": 1}, two={"version": 1}, starting={"version": 0})

    fleet = {"proxies": 3, "proxies_behind": 1}
    assert await control(admin) == OWN | {"redis_up": 1, "publisher": 1} | fleet
    assert await control(standby) == OWN | {"redis_up": 1, "publisher": 0}
    metrics = await metrics_of(standby)
    assert metrics[f'fairkeel_build_info{{version="{version("fairkeel")}"}}'] == 1
    started = psutil.Process(os.getpid()).create_time()
    assert metrics["process_start_time_seconds"] == pytest.approx(started, abs=5)


async def test_proxies_are_not_counted_until_all_have_had_time_to_report(redis, admin):
    redis.report(age_ms=-60_000, one={"version": 1})
    assert await control(admin) == OWN | {"redis_up": 1, "publisher": 1}


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGSTOP])
async def test_without_redis_it_claims_no_lease_and_keeps_its_own_figures(redis, admin, number):
    redis.report(one={"version": 1})
    redis.send(number)

    await settles(lambda: control(admin), OWN | {"redis_up": 0, "publisher": 0})
    assert await metrics_of(admin, "process_cpu_seconds_total")


async def test_a_redis_that_takes_no_writes_is_not_up(redis, admin):
    redis.client.config_set("min-replicas-to-write", 1)
    await settles(lambda: control(admin), OWN | {"redis_up": 0, "publisher": 0})

    redis.client.config_set("min-replicas-to-write", 0)
    await settles(lambda: control(admin), OWN | {"redis_up": 1, "publisher": 1})


async def test_a_newer_format_leaves_redis_up_and_nobody_publishing(redis, admin):
    redis.client.hset(
        "fairkeel:snapshot", "head", json.dumps(redis.head() | {"format": FORMAT + 1})
    )
    await settles(lambda: control(admin), OWN | {"redis_up": 1, "publisher": 0})


async def test_a_configuration_that_is_not_known_yet_is_not_an_empty_one(admin):
    admin.plane.desired.is_known = False
    assert not {"routes", "closed_routes", "backends"} & (await control(admin)).keys()


async def test_problems_closed_routes_and_expiries_follow_the_configuration(admin):
    def expiring(seconds):
        return Certificate("chain", "key", (), datetime.fromtimestamp(seconds, UTC))

    desired = admin.plane.desired
    before = desired.config
    config = replace(
        before,
        routes=(*before.routes, Route(path="/shut", backend="", filters=closed("a fault"))),
        certificates={"a.test": expiring(2e9), "*.b.test": expiring(1e9)},
        default_certificate=expiring(3e9),
    )
    severities = ("warning", "error", "warning")
    desired.update(config, [Problem(it, "test.yaml", None, "", "wrong") for it in severities])
    await until(lambda: admin.plane.publisher.head.version == 2)

    shown = await control(admin)
    assert (shown["routes"], shown["closed_routes"], shown["snapshot_version"]) == (2, 1, 2)
    assert (shown['problems{severity="error"}'], shown['problems{severity="warning"}']) == (1, 2)
    expiry = "fairkeel_certificate_expiry_timestamp_seconds"
    assert await metrics_of(admin, expiry) == {
        f'{expiry}{{host="a.test"}}': 2e9,
        f'{expiry}{{host="*.b.test"}}': 1e9,
        f'{expiry}{{host="*"}}': 3e9,
    }

    desired.update(before, [])
    assert await metrics_of(admin, expiry) == {}
