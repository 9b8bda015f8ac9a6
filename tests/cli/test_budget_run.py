"""`fairkeel budget run` as a real process, against a real admin API."""

import contextlib
import itertools
import signal
import subprocess

import psutil
import pytest

from e2e.harness.budgets import budgets_of
from e2e.harness.ports import free_address
from e2e.harness.process import FAIRKEEL, Process, survivors
from e2e.harness.waiting import settles, until
from fairkeel.reconcile.granter import Granter
from tests.granting import GRANTS, wan

SLEEPER = "echo started; exec sleep 600"


@pytest.fixture
async def admin(new_admin):
    admin = await new_admin(config=wan())
    plane, publisher = admin.plane, admin.plane.publisher
    plane.granter = Granter(plane.connection, publisher.head.publisher, publisher, alone=True)
    admin.granting = admin.spawn(plane.granter.run())
    return admin


@pytest.fixture
def start(admin, tmp_path):
    started, numbers = [], itertools.count()

    def start(script, *flags, uses="wan=60", address=admin.address, **options):
        command = ["sh", "-c", script] if isinstance(script, str) else script
        argv = [*FAIRKEEL, "budget", "run", "--admin", address, "--uses", uses, *flags]
        started.append(Process([*argv, "--", *command], tmp_path / f"{next(numbers)}", **options))
        return started[-1].start()

    yield start
    for process in started:
        process.kill()


async def running(process):
    await until(lambda: "started" in process.output())
    return process


async def consumers(admin):
    return [
        (it["name"], it["running"], it["granted"]) for it in (await budgets_of(admin))["consumers"]
    ]


async def set_limit(admin, limit):
    await admin.request("/v1/budgets", method="POST", json={"settings": {"limit/wan": limit}})


async def test_it_passes_on_input_output_and_the_exit_code_and_releases(admin, start):
    job = start("read line; echo $line; exit 7", stdin=subprocess.PIPE)
    with job.popen.stdin as stdin:
        stdin.write(b"hello\n")
    assert (await job.exited(), job.output()) == (7, "hello\n")
    assert await consumers(admin) == []


async def test_a_second_command_waits_for_the_first(admin, start):
    first = await running(start(SLEEPER, "--name", "first"))
    second, impatient = (
        start("echo ran", "--name", "second"),
        start("echo ran", "--wait-timeout=1s"),
    )
    assert await impatient.exited() == 124
    await until(lambda: _is_listed(admin, "second"))
    assert second.output() == ""
    assert "ran" not in impatient.output().splitlines()

    first.send(signal.SIGTERM)
    assert await first.exited() == 128 + signal.SIGTERM
    assert (await second.exited(), second.output()) == (0, "ran\n")


async def _is_listed(admin, name):
    return name in [it[0] for it in await consumers(admin)]


async def test_a_signal_ends_the_wait(admin, start):
    await set_limit(admin, 0)
    job = start("echo ran")
    await until(lambda: "waits until it is raised" in job.output())
    job.send(signal.SIGTERM)
    assert await job.exited() == 128 + signal.SIGTERM
    assert await consumers(admin) == []


async def test_signals_reach_the_command_which_decides(start):
    job = await running(start("trap 'exit 9' USR1; echo started; while :; do sleep 0.1; done"))
    job.send(signal.SIGTSTP)
    job.send(signal.SIGUSR1)
    assert await job.exited() == 9


async def test_a_lowered_limit_does_not_stop_it(admin, start):
    job = await running(start(SLEEPER))
    await set_limit(admin, 10)
    await settles(lambda: consumers(admin), [("sh", 1, 0)])
    assert len(survivors(job.family())) == 2


async def test_a_lost_grant_ends_the_whole_group_with_term_and_then_kill(redis, admin, start):
    stubborn = "(trap 'echo asked' TERM; echo started; while :; do sleep 0.1; done) & wait"
    job = await running(start(stubborn, "--kill-after", "2s"))
    family = job.family()
    job.send(signal.SIGSTOP)
    await settles(lambda: redis.client.hkeys(GRANTS), ["format"])
    job.send(signal.SIGCONT)

    assert await job.exited() == 123
    assert "asked" in job.output()
    await settles(lambda: survivors(family), [])


async def test_without_redis_it_runs_on_unless_silence_is_bounded(redis, start):
    patient = await running(start(SLEEPER, uses="wan=10"))
    strict = await running(start(SLEEPER, "--max-silence", "4s", uses="wan=10"))
    redis.kill()

    assert await strict.exited() == 123
    assert len(survivors(patient.family())) == 2
    assert "the command keeps it and runs on" in patient.output()


async def test_the_command_does_not_outlive_a_killed_wrapper(start):
    job = await running(start(SLEEPER))
    family = job.family()
    job.send(signal.SIGKILL)
    await job.exited()
    await settles(lambda: survivors(family), [])


async def test_what_the_command_leaves_behind_is_ended(start):
    job = start("sleep 600 & echo $!", "--kill-after", "1s")
    assert await job.exited() == 0
    with contextlib.suppress(psutil.NoSuchProcess):
        assert not survivors([psutil.Process(int(job.output()))])


async def test_its_own_failures_have_their_own_codes(start):
    for job, code, complaint in [
        (start("echo ran", uses="wna=1"), 125, 'did you mean "wan"'),
        (start("echo ran", uses="wan=101"), 125, "can never fit"),
        (start("echo ran", address=free_address()), 125, "nothing answers"),
        (start(["/no/such/program"]), 127, "cannot run /no/such/program"),
    ]:
        assert await job.exited(60) == code
        [line] = job.output().splitlines()
        assert complaint in line
