"""The script that proxies run inside Redis to exchange their reports."""

import json
import random
from collections import Counter
from importlib.resources import files

import pytest
from redis import ResponseError

from fairkeel.store.fleet import KEY, read_fleet

SOURCE = (files("fairkeel") / "lua" / "fairkeel" / "fleet" / "script.lua").read_text()
SCRIPT = SOURCE[SOURCE.index("return [[") + len("return [[") : SOURCE.rindex("]]")]


class Reports:
    """Runs the script on a clock that only the test moves, so a slow machine ages nothing."""

    def __init__(self, client):
        self.client = client
        self.now_ms = 1_800_000_000_000

    def send(self, proxy, load=None, shares=None):
        """Returns the number of others, their load and, if `shares` is given, the slices."""
        time = f"{{{self.now_ms // 1000}, {self.now_ms % 1000 * 1000}}}"
        script = replaced(SCRIPT, 'redis.call("TIME")', time)
        script = replaced(script, 'redis.call("PEXPIRE", key, PRESENCE_MS)', "")
        full = [] if shares is None else [json.dumps({"name": f"{proxy}:80"}), json.dumps(shares)]
        others, *rest = self.client.eval(script, 1, KEY, proxy, json.dumps(load or {}), *full)
        return others, *map(json.loads, rest)

    def since(self):
        return int(self.client.hget(KEY, "since"))


def replaced(text, old, new):
    assert text.count(old) == 1
    return text.replace(old, new)


@pytest.fixture
def reports(redis):
    return Reports(redis.client)


def test_a_proxy_hears_the_sum_of_the_others_and_never_itself(reports):
    assert reports.send("p", {"a:1": 100}) == (0, {})
    assert reports.send("q", {"a:1": 50, "[::1]:2": 200}) == (1, {"a:1": 100})
    assert reports.send("r") == (2, {"a:1": 150, "[::1]:2": 200})
    assert reports.send("p", {"a:1": 100}) == (2, {"a:1": 50, "[::1]:2": 200})


def test_a_report_replaces_the_last_one(reports):
    for load in ({"a:1": 300}, {"a:1": 300}, {"b:1": 100}):
        reports.send("p", load)
    assert reports.send("q") == (1, {"b:1": 100})


def test_a_silent_proxy_loses_its_load_then_its_place_and_leaves_nothing(reports):
    reports.send("dead", {"a:1": 100}, {"api": 200})
    started = reports.now_ms

    for age_ms, heard in [(1999, (1, {"a:1": 100})), (2000, (1, {})), (2800, (0, {}))]:
        reports.now_ms = started + age_ms
        assert reports.send("p") == heard

    assert "dead" not in str(reports.client.hgetall(KEY))


def test_totals_never_drift_through_silences_and_returns(reports):
    dice, last = random.Random(1), {}
    for _ in range(600):
        reports.now_ms += dice.choice([0, 10, 100, 100, 900])
        proxy = dice.choice("pqrstu")
        load = {f"a:{port}": dice.randint(1, 900) for port in dice.sample(range(5), 2)}
        last.pop(proxy, None)
        ages = {other: reports.now_ms - at for other, (at, _) in last.items()}
        total = sum((Counter(last[it][1]) for it, age in ages.items() if age < 2000), Counter())

        heard = reports.send(proxy, load)

        assert heard == (sum(age < 2800 for age in ages.values()), total)
        last[proxy] = reports.now_ms, load


def test_slices_tile_a_backend_in_proportion_to_the_shares(reports):
    shares = {"p": {"api": 200}, "q": {"api": 600, "own": 300}, "r": {"api": 200}, "idle": {}}
    for _ in range(2):
        slices = {proxy: reports.send(proxy, shares=its)[2] for proxy, its in shares.items()}

    expected = {"p": {"api": [0, 0.2]}, "q": {"api": [0.2, 0.8]}, "r": {"api": [0.8, 1]}}
    assert slices == expected | {"idle": {}}


def test_slices_go_round_so_that_no_endpoint_is_always_ahead(reports):
    starts = []
    for _ in range(21):
        reports.send("q", shares={"api": 1800})
        start, end = reports.send("p", shares={"api": 200})[2]["api"]
        assert end - start == pytest.approx(0.1)
        starts.append(start)
        reports.now_ms += 1000

    assert starts == pytest.approx([step % 20 / 20 for step in range(21)], abs=1e-6)


def test_a_silent_proxy_gives_up_its_slice(reports):
    reports.send("dead", shares={"api": 200})
    reports.now_ms += 2000
    assert reports.send("p", shares={"api": 200}) == (1, {}, {})


def test_a_clock_that_is_set_back_keeps_no_dead_proxy_and_starts_the_reports_afresh(reports):
    started = reports.now_ms
    reports.send("dead", {"a:1": 100})
    reports.now_ms += 500
    reports.send("p")
    assert reports.since() == started

    reports.now_ms -= 3_600_000

    assert reports.send("p") == (0, {})
    assert reports.since() == reports.now_ms


@pytest.mark.parametrize(
    "damage",
    [
        ("HSET", KEY, "totals", "{"),
        ("HSET", KEY, "alive", '{"q":"soon"}'),
        ("HSET", KEY, "load:p", '{"a:1":"many"}'),
        ("SET", KEY, "text"),
    ],
    ids=lambda damage: damage[2],
)
def test_damage_fails_one_report_and_is_then_gone(reports, damage):
    reports.send("p", {"a:1": 100})
    reports.client.execute_command(*damage)

    with pytest.raises(ResponseError):
        reports.send("p", {"a:1": 100})

    reports.send("p", {"a:1": 100})
    assert reports.send("q") == (1, {"a:1": 100})


def test_all_of_it_is_one_key_that_expires(redis):
    # In a transaction, so that no time passes for the key.
    commands = redis.client.pipeline().eval(SCRIPT, 1, KEY, "p", '{"a:1":100}', "{}", "{}")
    _, keys, left_ms = commands.keys().pttl(KEY).execute()

    assert keys == [KEY]
    assert 0 < left_ms <= 2800


async def test_the_control_plane_reads_what_the_script_writes(reports, redis, connection):
    reports.now_ms = redis.now_ms() + 3_600_000
    reports.send("web1", shares={})
    reports.send("web1", {"a:1": 100})

    assert [proxy.name for proxy in (await read_fleet(connection)).proxies] == ["web1:80"]
