"""`fairkeel top`, on a real terminal and in a pipe."""

import json
import os
import signal
import subprocess

import psutil

from e2e.harness.control import backend
from e2e.harness.process import FAIRKEEL
from e2e.harness.terminal import Terminal
from e2e.harness.waiting import until


def start_top(lab, control, *words, terminal=None, **options):
    env = {name: it for name, it in os.environ.items() if name not in ("COLUMNS", "LINES")}
    env |= {"TERM": "xterm", "LC_ALL": "C.UTF-8"}
    if terminal:
        options |= {"stdin": terminal.device, "stdout": terminal.device}
    argv = [*FAIRKEEL, "top", "--admin", control.address, "--interval", "200ms", *words]
    return lab.process(argv, env=env, **options).start()


async def test_it_shows_trouble_among_a_thousand_backends_and_outlasts_the_admin_api(lab):
    busy, good = await lab.echoes(2)
    bad = await lab.echo("bad", fail_rate=1)
    policy = {"seats": 2, "fairBy": "query:tenant", "showFlowKeys": True}
    config = {
        "version": 1,
        "routes": [{"path": f"/{it}", "backend": f"z-{it}"} for it in ("busy", "sick")],
        "flowPolicies": {"shop": policy},
        "budgets": {"wan": {"limit": 100}},
        "backends": {f"idle-{n}": backend([good]) for n in range(998)}
        | {
            "z-busy": backend([busy], flowPolicy="shop", uses={"wan": 7}),
            "z-sick": backend([good, bad], outlierEjection={"baseTime": "10m"}),
        },
    }
    proxy = await lab.run(config, workers=2)
    terminal, hanging_up = lab.keep(Terminal()), lab.keep(Terminal())
    top = start_top(lab, proxy.control, terminal=terminal)
    await proxy.tally(40, "/sick")
    for _ in range(5):
        proxy.begin("/busy?hold=x&tenant=%5Bred%5D%1B%5D0;owned%07")

    await until(lambda: terminal.shows(
        r"Problems \(\d+ of \d+\)\n(.*\n)+"
        r"Endpoints \(\d of 1001\) .*\n"
        rf"z-sick +{bad.address} +1 +0 +▁+ +ejected o.*\n"
        rf"z-busy +{busy.address} +1 +2 +\S*█\n(.*\n)+"
        r"shop/catch-all +2 +2 +3 .*\n(.*\n)+"
        r"\[red\]\S+0;owned\S* +shop/catch-all +2 +3\n(.*\n)+"
        r"wan +fair +100 +14 +35 .*z-busy 14\n(.*\n)+"
        r"#1 \S+ +1 +2\n+q quit"
    ))  # fmt: skip
    assert busy.active == 2
    assert b"\x1b]" not in terminal.output

    terminal.type("/IDLE-99q\x7f\x1b[A7\n")
    await until(lambda: terminal.shows(r"Endpoints .*\nidle-997 .*\n+Filter: IDLE-997 +q quit"))
    terminal.type("\x1b")
    await until(lambda: terminal.shows("z-busy"))
    terminal.type("\t\t")
    await until(lambda: terminal.shows(r"Endpoints \(21 of 1001\)"))
    terminal.resize(60, 12)
    await until(lambda: terminal.shows(r"^Fairkeel .*\nEndpoints \(9 of 1001\)"))

    top.send(signal.SIGTSTP)
    await until(lambda: terminal.lines() and psutil.Process(top.pid).status() == "stopped")
    assert terminal.is_as_it_was()
    top.send(signal.SIGCONT)
    await until(lambda: terminal.lines() and not terminal.is_as_it_was())

    stream = start_top(lab, proxy.control, "--json")
    plain = start_top(lab, proxy.control, "idle-99", "--count", 1)
    unread = start_top(lab, proxy.control, stdout=subprocess.PIPE)
    unread.popen.stdout.close()
    orphan = start_top(lab, proxy.control, terminal=hanging_up)
    await until(lambda: terminal.lines() and hanging_up.shows("q quit"))
    hanging_up.hang_up()
    await until(
        lambda: terminal.lines() and not (plain.running or unread.running or orphan.running)
    )
    assert [await it.exited() for it in (plain, unread, orphan)] == [0, 0, 0]
    assert unread.output() == orphan.output() == ""
    assert "\x1b" not in plain.output()
    assert sum(line.startswith("idle-") for line in plain.output().splitlines()) == 9

    def documents():
        return [json.loads(line) for line in stream.output().split("\n")[:-1]]

    assert (await until(documents))[0]["budgets"]["budgets"]["wan"]["limit"] == 100

    proxy.process.send(signal.SIGSTOP)
    await until(lambda: terminal.shows(r"^STALE for \d+s: .*\n(.*\n)+z-sick"))
    proxy.process.send(signal.SIGCONT)
    await until(lambda: terminal.shows("^Fairkeel"))
    proxy.process.kill()
    await until(lambda: terminal.shows(r"^STALE for \d+s: nothing answers"))
    await until(lambda: terminal.lines() and documents()[-1]["status"] is None)

    terminal.type("q")
    stream.send(signal.SIGINT)
    await until(lambda: terminal.lines() and not top.running)
    assert [await top.exited(), await stream.exited()] == [0, 0]
    assert terminal.is_as_it_was()


async def test_ctrl_c_gives_the_terminal_back(lab):
    redis = await lab.redis()
    control = lab.control({"version": 1, "routes": [], "backends": {}}, redis.url)
    await until(lambda: "published snapshot" in control.process.output())
    terminal = lab.keep(Terminal())
    # As the terminal's own, so that the key becomes a signal.
    options = {"preexec_fn": lambda: os.login_tty(os.dup(0))}
    top = start_top(lab, control, terminal=terminal, **options)
    await until(lambda: terminal.shows("Proxies: none reports"))

    terminal.type("\x03")

    await until(lambda: terminal.lines() and not top.running)
    assert await top.exited() == 0
    assert terminal.is_as_it_was()
