"""`fairkeel weight` and `fairkeel status`, against a real admin API."""

import asyncio
import json

import pytest
from click.testing import CliRunner

from fairkeel.cli.columns import time_left
from fairkeel.cli.main import main

A, B = "127.0.0.1:9001", "[::1]:9002"


@pytest.fixture
async def admin(new_admin):
    return await new_admin(api=[A, B])


async def run(admin, *words):
    return await asyncio.to_thread(CliRunner().invoke, main, [*words, "--admin", admin.address])


async def test_sets_lists_and_clears(admin):
    await run(admin, "weight", "set", f"api/{A}=0", "api/[0::1]:9002=30")
    assert (await run(admin, "weight", "list")).stdout.splitlines() == [
        "Endpoint            Weight  Configured  Expires",
        "api/127.0.0.1:9001       0           1  never",
        "api/[::1]:9002          30           1  never",
    ]

    cleared = await run(admin, "weight", "clear", f"api/{A}", "--json")
    assert [it["endpoint"] for it in json.loads(cleared.stdout)["weights"]] == [A]
    await run(admin, "weight", "clear", "--all")
    assert (await run(admin, "weight", "list")).stdout == "No weight is tracked.\n"


async def test_a_failed_wait_has_its_own_exit_code(redis, admin):
    redis.report(slow={"version": 1})
    words = ("weight", "set", f"api/{A}=0", "--wait", "applied", "--timeout", "1s", "--json")
    result = await run(admin, *words)

    assert result.exit_code == 3
    assert "not yet on slow; the change stays" in result.stderr
    assert json.loads(result.stdout)["pending"]["proxies"] == [{"name": "slow", "version": 1}]


async def test_mistakes(admin):
    for words, code, complaint in [
        (("set", f"{A}=0"), 2, "BACKEND/ENDPOINT=WEIGHT"),
        (("set", f"api/{A}=0.5"), 2, "whole number"),
        (("set", f"api/{A}=0", "--ttl", "5"), 2, "no unit"),
        (("set", f"api/{A}=0", "--timeout", "5s"), 2, "without --wait"),
        (("set", f"api/{A}=0", "--wait", "applied", "--timeout", "999999999999d"), 1, "to 1d"),
        (("set", "api/127.0.0.1:9011=0"), 1, f'did you mean "{A}"?'),
        (("clear",), 2, "--all"),
        (("clear", "api", "--all"), 2, "not both"),
        (("clear", "api/"), 1, "weights[0].endpoint"),
    ]:
        result = await run(admin, "weight", *words)
        assert (result.exit_code, result.stdout) == (code, ""), words
        assert complaint in result.stderr


async def test_sends_the_token(new_admin, tmp_path):
    admin = await new_admin(token="s3cret")
    (tmp_path / "token").write_text("s3cret\n")
    words = ("weight", "set", f"api/{A}=0")

    assert "needs a token" in (await run(admin, *words)).stderr
    assert (await run(admin, *words, "--admin-token-file", str(tmp_path / "token"))).exit_code == 0


async def test_status_of_forty_proxies_fits_a_terminal(redis, admin):
    await run(admin, "weight", "set", f"api/{B}=0", "--ttl", "2h")
    out = {"api": {A: "unhealthy"}}
    proxies = {f"p{n:02}": {"version": 2, "active": {A: n}, "out": out} for n in range(1, 41)}
    proxies["p40"] |= {"name": "z\x1b[31m", "out": {"api": {A: "unhealthy", B: "ejected"}}}
    redis.report(**proxies)

    lines = (await run(admin, "status")).stdout.splitlines()

    assert max(map(len, lines)) <= 100
    words = [" ".join(line.split()) for line in lines]
    assert "#7 p07 2 7" in words
    assert r"#40 z\x1b[31m 2 40" in words
    assert words[-5:-2] == [
        f"{A} 1 820 #40:40 #39:39 #38:38 #37:37 #36:36 #35:35 +34 more",
        "unhealthy on every proxy",
        f"{B} 0 0",
    ]
    assert words[-2].startswith("tracked weight, for another ")
    assert words[-1] == "ejected on #40"


async def test_status_without_redis(redis, admin):
    redis.kill()
    assert "Proxies   unknown without Redis" in (await run(admin, "status")).stdout


@pytest.mark.parametrize(
    ("seconds", "text"), [(0, "1s"), (59.2, "1m"), (598, "9m58s"), (3605, "1h"), (90_061, "1d1h")]
)
def test_time_left(seconds, text):
    assert time_left(seconds) == text
