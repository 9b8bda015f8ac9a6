"""`fairkeel demo`, in a pipe and on a terminal."""

import contextlib
import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

from e2e.harness.ports import free_address
from e2e.harness.process import FAIRKEEL, survivors
from e2e.harness.proxy import Proxy
from e2e.harness.waiting import until


@pytest.fixture
def new_demo(lab):
    def new_demo(*flags, **options):
        demo = lab.keep(Proxy())
        demo.files = lab.subfolder("files")
        argv = [*FAIRKEEL, "demo", "--listen", demo.address, "--status", demo.status_address]
        argv += ["--admin", free_address(), "--workers", 2, *flags]
        homes = dict.fromkeys(("TMPDIR", "HOME", "XDG_STATE_HOME"), str(demo.files))
        terminal = {"TERM": "xterm", "COLUMNS": "80", "NO_COLOR": "1"}
        demo.process = lab.process(argv, env=os.environ | homes | terminal, **options)
        return demo

    return new_demo


async def test_it_shows_traffic_follows_edits_and_leaves_nothing(lab, new_demo):
    demo = await new_demo().up()
    output = demo.process.output
    await until(lambda: re.search(r"fast holds \d+, served [1-9].* answered, 0 failed", output()))
    assert f"curl http://{demo.address}/\n" in output()
    assert (await demo.request()).name in {"fast", "medium", "slow", "crawling"}

    added = await lab.echo("added")
    config = Path(re.search(r"Edit, live +(\S+)", output())[1])
    config.write_text(f"{config.read_text()}      - {added.address}\n")
    await until(lambda: added.served and f"{added.address} holds" in output())

    family = demo.process.family()
    demo.process.send(signal.SIGINT)
    assert await demo.process.exited() == 0
    assert survivors(family) == []
    assert list(demo.files.iterdir()) == []
    assert "\x1b" not in output()


async def test_a_duration_ends_it(new_demo):
    demo = new_demo("--duration", "300ms")

    assert await demo.process.start().exited() == 0

    assert "answered, 0 failed" in demo.process.output()
    assert list(demo.files.iterdir()) == []


async def test_a_reader_that_leaves_ends_it(new_demo):
    demo = new_demo(stdout=subprocess.PIPE)

    demo.process.start().popen.stdout.close()

    assert await demo.process.exited() == 0
    assert list(demo.files.iterdir()) == []


async def test_a_terminal_gets_a_table_until_it_hangs_up(new_demo):
    screen, terminal = os.openpty()
    os.set_blocking(screen, False)
    shown = bytearray()

    def shows(pattern):
        with contextlib.suppress(BlockingIOError):
            shown.extend(os.read(screen, 1 << 16))
        return re.search(pattern, shown)

    with open(screen, "rb"), open(terminal, "wb"):
        demo = await new_demo(stdout=terminal, stderr=terminal).up()
        await until(lambda: shows(rb"fast +127\.0\.0\.1:\d+ +0\.05 s +1 +[1-9]\d* +\d+ +\d+"))
        family = demo.process.family()

        demo.process.send(signal.SIGHUP)

        await until(lambda: shows(rb"\x1b\[\?25h"))  # the cursor is given back
        assert await demo.process.exited() == 0
    assert survivors(family) == []
    assert list(demo.files.iterdir()) == []


async def test_the_owner_of_a_taken_port_gets_no_traffic(lab, new_demo):
    owner = await lab.echo("owner")
    demo = new_demo("--status", owner.address)

    assert await demo.process.start().exited() == 1

    (line,) = demo.process.output().splitlines()
    assert "already in use" in line
    assert owner.seen == 0
    assert list(demo.files.iterdir()) == []
