"""A command that cannot start says why in one line, and what to do."""

import asyncio
import os

import pytest

from e2e.harness.control import one_backend
from e2e.harness.ports import free_address
from e2e.harness.process import FAIRKEEL


@pytest.fixture
def new_run(lab):
    def new_run(*flags):
        config = lab.subfolder("config") / "fairkeel.yaml"
        config.write_text("version: 1\nroutes: []\nbackends: {}\n")
        return lab.new_proxy("run", "-c", config, "--admin", free_address(), *flags, workers=1)

    return new_run


async def refusal(process):
    assert await process.start().exited(60) == 1
    (line,) = process.output().splitlines()
    return line


@pytest.mark.parametrize("flag", ["--listen", "--status", "--admin"])
async def test_a_taken_port(lab, new_run, flag):
    taken = (await lab.echo("A")).address

    assert await refusal(new_run(flag, taken).process) == (
        f"Error: cannot listen on {taken} ({flag}): it is already in use; "
        "stop what listens there, or choose another port"
    )


async def test_the_port_or_state_folder_of_another_instance(lab, new_run):
    first = await lab.run(one_backend([await lab.echo("A")]), workers=1)

    # nginx itself would share this port without a word.
    assert "already in use" in await refusal(new_run("--listen", first.address).process)
    line = await refusal(new_run("--state-dir", first.state).process)

    assert f"{first.state} is in use by another fairkeel" in line
    await first.apply(one_backend([await lab.echo("B")]))
    assert await first.tally(4) == {"B": 4}


async def test_a_missing_nginx(lab, new_run):
    missing = lab.folder / "nginx"

    assert await refusal(new_run("--nginx", missing).process) == (
        f"Error: {missing} is not a program that this user can run; correct --nginx"
    )


async def test_an_access_log_that_cannot_be_written(lab, new_run):
    log = lab.folder / "missing" / "access.log"

    line = await refusal(new_run("--access-log", log).process)

    assert f"cannot write the access log {log} (No such file or directory)" in line


async def test_an_unreachable_redis(lab, new_run):
    address = free_address()
    url = f"redis://:secret@{address}"
    run = new_run("--redis", url).process
    config = run.argv[run.argv.index("-c") + 1]
    control = [*FAIRKEEL, "control", "-c", config, "--admin", free_address(), "--redis", url]
    processes = run, lab.process(control), lab.new_proxy("proxy", "--redis", url).process

    lines = await asyncio.gather(*map(refusal, processes))

    assert set(lines) == {
        f"Error: cannot reach Redis at redis://{address} (connection refused); "
        "start it, or correct --redis"
    }


@pytest.mark.parametrize(
    ("variables", "start"),
    [
        ({}, "this is not a pod, and KUBECONFIG is not set"),
        ({"KUBECONFIG": "/dev/null"}, "cannot read credentials from /dev/null"),
    ],
)
async def test_a_cluster_without_credentials(lab, variables, start):
    process = lab.new_proxy("run", "--kubernetes").process
    others = {name: value for name, value in os.environ.items() if not name.startswith("KUBE")}
    process.options["env"] = others | variables

    assert (await refusal(process)).startswith(f"Error: --kubernetes: {start}")
