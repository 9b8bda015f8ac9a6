"""A command outside the proxies shares a budget with their requests."""

import signal

import pytest

from e2e.harness.admission import holds
from e2e.harness.budgets import Fleet, ask, budgets_of, figures, meter, patiently
from e2e.harness.process import survivors
from e2e.harness.waiting import settles, until

JOB = ("--uses", "wan=40", "--name", "backup", "--", "sh", "-c", "echo started; exec sleep 600")


@pytest.fixture
async def fleet(lab, echo):
    return await Fleet(lab).start(
        patiently(echo, {"wan": {"limit": 100}}, api={"uses": {"wan": 10}})
    )


async def grants_of_consumers(control):
    return [(it["name"], it["granted"]) for it in (await budgets_of(control)).get("consumers", ())]


async def test_a_command_waits_for_its_part_and_gives_it_back(fleet, echo):
    # Two each first: a proxy that got less could not be raised while the budget is full.
    fleet.ask("/api", 2)
    await holds(echo, api=6)
    fleet.ask("/api", 6)
    await holds(echo, api=10)
    job = fleet.command("run", *JOB)
    await settles(lambda: grants_of_consumers(fleet.control), [("backup", 0)])
    await figures(fleet.control, "backends", "api", running=10, granted=6)
    assert await grants_of_consumers(fleet.control) == [("backup", 0)]
    assert job.output() == ""

    def has_started():
        echo.release("api", 1 if echo.held("api") > 6 else 0)
        return "started" in job.output()

    await until(has_started)
    assert echo.held("api") <= 6
    watch = meter(echo, api=10)
    echo.release("api")
    await holds(echo, api=6)
    await figures(fleet.control, "budgets", "wan", use=100)
    assert watch.peak == 60

    job.send(signal.SIGTERM)
    assert await job.exited() == 128 + signal.SIGTERM
    fleet.ask("/api", 2)
    await holds(echo, api=10)


async def test_a_command_keeps_its_grant_through_a_takeover_and_loses_it_by_silence(fleet, echo):
    standby = await fleet.standby()
    await figures(fleet.control, "budgets", "wan", granted=100)
    job = fleet.command("run", *JOB, admins=[fleet.control, standby])
    await until(lambda: "started" in job.output())
    family = job.family()

    fleet.control.process.kill()
    # Only a successor that is past its grace can move the whole rest to one proxy.
    ask(fleet.proxies[0], "/api", 12)
    await holds(echo, api=6)
    await settles(lambda: grants_of_consumers(standby), [("backup", 1)])
    assert echo.peak == 6
    assert survivors(family) == family

    job.send(signal.SIGSTOP)
    await holds(echo, api=10)
    job.send(signal.SIGCONT)
    assert await job.exited() == 123
    assert "the grant was lost" in job.output()
    assert not survivors(family)
