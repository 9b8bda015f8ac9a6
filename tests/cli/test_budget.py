"""`fairkeel budget list`, `set` and `clear`, against a real admin API."""

import asyncio
import json

import pytest
from click.testing import CliRunner

from fairkeel.cli.main import main
from tests.granting import Rig, wan


@pytest.fixture
async def admin(new_admin):
    return await new_admin(config=wan())


async def run(admin, *words):
    return await asyncio.to_thread(CliRunner().invoke, main, [*words, "--admin", admin.address])


async def test_sets_lists_and_clears(redis, admin):
    rig = await Rig(redis, admin.plane, alone=True).start()
    rig.demand = {"one": 30}
    assert (await run(admin, "budget", "set", "limit/wan=10", "cost/api/wan=2.5")).exit_code == 0
    await rig.run(2)

    assert (await run(admin, "budget", "list", "--proxies")).stdout.splitlines() == [
        "Budget  Policy  Limit  Use  Demand  Granted",
        "wan     fair       10   10      75       10",
        "",
        "Backend  Uses     Share  Running  Demand  Granted",
        "api      wan=2.5      1        4      30        4",
        "  one                          4      30        4",
        "",
        "Setting       Value  Configured  Expires",
        "cost/api/wan    2.5          10  never",
        "limit/wan        10         100  never",
    ]

    cleared = await run(admin, "budget", "clear", "limit/wan", "--json")
    assert [it["value"] for it in json.loads(cleared.stdout)["settings"]] == [100]
    await run(admin, "budget", "clear", "--all")
    assert (await run(admin, "budget", "clear", "--all")).stdout == "No such value was tracked.\n"


async def test_warnings_go_to_standard_error(admin):
    result = await run(admin, "budget", "set", "limit/wan=0", "--ttl", "10m")
    assert "in 10m" in result.stdout
    assert "so none can start" in result.stderr
    assert "no control plane is allocating" in (await run(admin, "budget", "list")).stderr


async def test_mistakes(admin):
    for words, code, complaint in [
        (("set", "limit/wan=lots"), 2, "like limit/wan=50"),
        (("set", "limit/wan=1", "limit/wan=2"), 2, "named twice"),
        (("set", "cost/api/wan=500"), 1, "can never fit"),
        (("clear",), 2, "or give --all"),
        (("clear", "limit/lan"), 1, 'did you mean "limit/wan"'),
    ]:
        result = await run(admin, "budget", *words)
        assert (result.exit_code, complaint in result.stderr) == (code, True), result.stderr


async def test_status_names_a_standby_that_differs(new_admin, admin):
    standby = await new_admin(config=wan(limit=50))
    for _ in range(3):
        await standby.plane.peers.round("b/127.0.0.1:9900")
        await admin.plane.peers.round("a/127.0.0.1:9900")
    line = "Standby   b/127.0.0.1:9900: its configuration differs from the publisher's"
    assert line in (await run(admin, "status")).stdout.splitlines()
