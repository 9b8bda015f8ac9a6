"""`fairkeel demo`, in a pipe and on a terminal."""

import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from e2e.harness.ports import free_address
from e2e.harness.process import FAIRKEEL, survivors
from e2e.harness.proxy import Proxy
from e2e.harness.terminal import Terminal
from e2e.harness.waiting import until


@pytest.fixture
def new_demo(lab):
    def new_demo(*flags, **options):
        demo = lab.keep(Proxy())
        demo.files = lab.subfolder("files")
        argv = [*FAIRKEEL, "demo", "--listen", demo.address, "--status", demo.status_address]
        demo.admin = free_address()
        argv += ["--admin", demo.admin, "--workers", 2, *flags]
        homes = dict.fromkeys(("TMPDIR", "HOME", "XDG_STATE_HOME"), str(demo.files))
        terminal = {"TERM": "xterm", "COLUMNS": "80", "LINES": "24", "NO_COLOR": "1"}
        demo.process = lab.process(argv, env=os.environ | homes | terminal, **options)
        return demo

    return new_demo


def latest(output, pattern):
    found = re.findall(pattern, output, re.MULTILINE)
    return int(found[-1]) if found else None


async def test_it_tells_four_stories_follows_edits_and_leaves_nothing(new_demo):
    demo = await new_demo().up()
    output = demo.process.output

    def wins(loser, winner, figure, times):
        """Whether the first figure of the loser's row is so many times the winner's."""
        worse, better = (latest(output(), rf"^ +{it} +{figure}") for it in (loser, winner))
        return None not in (worse, better) and worse > times * max(better, 1)

    await until(lambda: re.search(r" ejection .* now broken, ejected", output()))
    await until(lambda: wins("round-robin", "least-connections", r"quick ones take +(\d+) ms", 1.5))
    await until(lambda: wins("no-ejection", "ejection", r"(\d+) of", 2))
    await until(lambda: wins("first-come", "fair", r"quiet takes +(\d+) ms", 2))
    await until(lambda: re.search(r"video +50 = +5 running.*\n +images +50 = 10 running", output()))
    assert max(map(int, re.findall(r"together +(\d+) of 100", output()))) == 100

    assert f"curl http://{demo.address}/\n" in output()
    assert (await demo.request()).name.startswith("least-connections-")
    assert f"Dashboard   http://{demo.admin}/ " in output()

    config = Path(re.search(r"Edit, live +(\S+)", output())[1])
    config.write_text("version: 1\nroutes: []\nbackends: {}\n")
    await until(lambda: "no such budget" in output() and re.search(r"now \w+, \?", output()))

    family = demo.process.family()
    demo.process.send(signal.SIGINT)
    assert await demo.process.exited() == 0
    assert survivors(family) == []
    assert list(demo.files.iterdir()) == []
    assert "\x1b" not in output()


async def test_a_duration_ends_it(new_demo):
    demo = new_demo("--duration", "300ms")

    assert await demo.process.start().exited() == 0

    assert "4. Two backends" in demo.process.output()
    assert list(demo.files.iterdir()) == []


async def test_a_reader_that_leaves_ends_it(new_demo):
    demo = new_demo(stdout=subprocess.PIPE)

    demo.process.start().popen.stdout.close()

    assert await demo.process.exited() == 0
    assert list(demo.files.iterdir()) == []


async def test_a_terminal_gets_the_whole_story_until_it_hangs_up(lab, new_demo):
    terminal = lab.keep(Terminal())
    demo = await new_demo(stdout=terminal.device, stderr=terminal.device).up()

    # By now nginx has logged the ejection, which must leave no piece of an older drawing.
    await until(lambda: terminal.shows("now broken, ejected") and b"is ejected" in terminal.output)
    await until(lambda: terminal.shows(r"\nDashboard .*\n(.*\n){19} +together"))
    assert "\n".join(terminal.scrolled_off() + terminal.lines()).count("Dashboard") <= 1
    family = demo.process.family()

    demo.process.send(signal.SIGHUP)

    await until(lambda: terminal.lines() and not demo.process.running)
    assert await demo.process.exited() == 0
    assert terminal.is_as_it_was()
    assert survivors(family) == []
    assert list(demo.files.iterdir()) == []


DRAWS_WHILE_LOGGING = """
import os, sys
from rich.text import Text
from fairkeel.demo import view

sys.setswitchinterval(1e-6)
with view.open_console() as console, view.open_view(console, "Dashboard") as screen:
    for turn in range(60):
        os.write(2, b"logged\\n")
        screen.draw(Text("row\\n" * (turn % 2 * 10)))
"""


async def test_log_lines_and_drawings_that_change_height_do_not_tear_each_other(lab):
    terminal = lab.keep(Terminal())
    argv, env = [sys.executable, "-c", DRAWS_WHILE_LOGGING], os.environ | {"TERM": "xterm"}
    process = lab.process(argv, env=env, stdout=terminal.device, stderr=terminal.device).start()

    await until(lambda: terminal.lines() and not process.running)

    assert await process.exited() == 0
    shown = terminal.lines()
    text = "\n".join(terminal.scrolled_off() + shown)
    assert [text.count(it) for it in ("Dashboard", "row", "logged")] == [1, 10, 60]


async def test_the_owner_of_a_taken_port_gets_no_traffic(lab, new_demo):
    owner = await lab.echo("owner")
    demo = new_demo("--status", owner.address)

    assert await demo.process.start().exited() == 1

    (line,) = demo.process.output().splitlines()
    assert "already in use" in line
    assert owner.seen == 0
    assert list(demo.files.iterdir()) == []
