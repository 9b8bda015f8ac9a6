"""What `fairkeel top` makes of a real admin API's answers."""

import asyncio
import copy
from datetime import UTC, datetime, timedelta

import pytest
from click.testing import CliRunner
from rich.cells import cell_len

from fairkeel.api.client import AdminClient
from fairkeel.cli.main import main
from fairkeel.cli.top_tables import Graph, tables
from fairkeel.cli.top_view import ASCII_BLOCKS, BLOCKS, body, sparkline
from fairkeel.cli.top_watch import READINGS_KEPT, Key, Reading, Watch, read
from fairkeel.model.address import parse_address

A, B = "127.0.0.1:9001", "127.0.0.1:9002"
LONG = "production-payments-checkout-service-"


@pytest.fixture
async def admin(new_admin):
    return await new_admin(**{f"{LONG}a": [A], f"{LONG}b": [B]})


async def reading_of(admin):
    return await asyncio.to_thread(read, AdminClient(parse_address(admin.address, None), None))


def watching(*readings):
    watch = Watch()
    for now, reading in enumerate(readings):
        watch.take(reading, now)
    return watch


def policies(refused, key="-"):
    flows = [{"key": key, "held": 1, "waiting": 0}]
    levels = {"a": {"held": 9}, "b": {"held": 1, "refused": {"time-out": refused}, "flows": flows}}
    return {"shop": {"levels": levels}}


def test_a_graph_tells_idle_from_little_and_from_unknown():
    graph = Graph([100, 0, 1, None, 50, 100, 300], full=100)
    assert sparkline(graph, 6, BLOCKS) == "▁▂ ▅██"
    assert sparkline(Graph([0, 0], full=0), 4, ASCII_BLOCKS) == "  __"


async def test_long_and_wide_names_give_way_to_the_figures(redis, admin):
    redis.report(p={"version": 1, "active": {B: 12345}, "policies": policies(0, "界" * 60 + "\n!")})
    found = tables(watching(await reading_of(admin)), "")

    lines = [line.text for line in body(found, 80, 22, BLOCKS)]

    assert max(map(cell_len, lines)) <= 80
    busy, idle = (line.split() for line in lines if line.startswith("production"))
    assert (busy[0][-2:], idle[0][-2:]) == ("-b", "-a")
    assert busy[1:] == [B, "1", "12345", "█"]
    assert next(it for it in lines if "界" in it).endswith(r"界\n!  shop/b     1        0")
    for height in range(25):
        assert len(body(found, height, height, BLOCKS)) <= height


async def test_a_level_is_in_trouble_only_while_it_refuses(redis, admin):
    redis.report(p={"version": 1, "policies": policies(5)})
    before = await reading_of(admin)
    after = copy.deepcopy(before)
    after.status["policies"]["shop"]["levels"]["b"]["refused"]["time-out"] += 1

    def levels(*readings):
        (table,) = (it for it in tables(watching(*readings), "") if it.titles[0] == "Levels")
        return [(row.names, row.colour) for row in table.rows]

    assert levels(before, after) == [("shop/b", "red"), ("shop/a", "")]
    assert levels(before, *[after] * 11) == [("shop/a", ""), ("shop/b", "")]

    # A second proxy, with a refusal of long ago, is back from a reload.
    after.status["policies"]["shop"]["proxies"] += 1
    assert levels(before, after) == [("shop/a", ""), ("shop/b", "")]


async def test_what_cannot_serve_is_a_problem_and_does_not_hide_the_busiest(redis, new_admin):
    admin = await new_admin(**{f"empty-{n:02}": [] for n in range(30)}, off=[A], work=[B])
    about = {"version": 1, "problems": {"dns": "no\x1b answer"}}
    redis.report(p=about | {"active": {B: 3}, "policies": policies(0)}, q=about)
    reading = await reading_of(admin)
    reading.status["backends"]["off"]["endpoints"][A]["weight"] = 0
    reading.status["certificates"] = [
        {"names": [f"{days}.test"], "expires": str(datetime.now(UTC) + timedelta(days))}
        for days in (-1, 13, 15)
    ]
    reading.budgets["warnings"] = ["wan is too small"]

    found = {it.titles[0]: it.rows for it in tables(watching(reading), "")}

    assert found["Endpoints"][0].names == f"work/{B}"
    assert "Flows" not in found
    problems = "\n".join(row.cells[0] for row in found["Problems"])
    for text in ("weight is 0: off", "05 +24 more", "-1.test has expired", "13.test", "too small"):
        assert text in problems
    assert r"dns on proxy #1 #2: no\x1b answer" in problems
    assert "15.test" not in problems


async def test_history_is_bounded_has_gaps_and_forgets_what_is_gone(admin):
    first = await reading_of(admin)
    later = copy.deepcopy(first)
    del later.status["backends"][f"{LONG}a"]

    watch = watching(*[first] * 100, Reading(None, None, "gone"), later)

    assert {key: list(it) for key, it in watch.series.items()} == {
        Key("active", f"{LONG}b", B): [0] * (READINGS_KEPT - 2) + [None, 0]
    }


async def test_without_redis_it_shows_what_is_left(redis, admin):
    redis.kill()
    words = ["top", "--admin", admin.address, "--count", "1", "SERVICE-B"]

    shown = (await asyncio.to_thread(CliRunner().invoke, main, words)).stdout

    assert "Proxies: unknown without Redis" in shown
    assert [it.split() for it in shown.splitlines() if LONG in it] == [[f"{LONG}b", B, "1", "?"]]


async def test_mistakes(new_admin):
    admin = await new_admin(token="s3cret")
    for words, code, complaint in [
        ((), 1, "needs a token"),
        (("--interval", "1ms"), 2, "from 100ms to 1h"),
        (("--json", "api"), 2, "whole answers"),
    ]:
        argv = ["top", "--admin", admin.address, *words]
        result = await asyncio.to_thread(CliRunner().invoke, main, argv)
        assert (result.exit_code, result.stdout) == (code, "")
        assert complaint in result.stderr
