from dataclasses import replace
from statistics import mean

import pytest

from fairkeel.model.config import CATCH_ALL, Level
from tests.allocation.holders import Kind
from tests.allocation.test_budgets import WAN
from tests.allocation.timeline import QUEUE, Timeline
from tests.allocation.world import World, claim, seats, terms

A = Kind("a")
SHOP = seats(1000, "a", "b", **{CATCH_ALL: Level(queue_length=QUEUE)})


def offer(fleet, parts):
    """With parts that add up to 1, each backend gets twice what half of the limit can serve."""
    fleet.offer("a", [100 * part for part in parts])
    fleet.offer("b", [200 * part for part in parts])


def loaded(parts, seed=1):
    fleet = Timeline(replace(WAN, policies={"shop": SHOP}), seed)
    offer(fleet, parts)
    fleet.run(1.5)
    return fleet


def use(fleet, seconds):
    running = fleet.run(seconds)
    return 10 * running["a"], 5 * running["b"]


@pytest.mark.parametrize("seed", [1, 2])
@pytest.mark.parametrize("quiet", [0.01, 0.05, 0.1])
def test_a_skewed_flood_uses_the_limit_and_the_quiet_proxies_are_served(quiet, seed):
    fleet = loaded((1 - 2 * quiet, quiet, quiet), seed)
    a, b = use(fleet, 20)
    assert a + b >= 85
    assert min(a, b) / (a + b) >= 0.45
    for proxy in fleet.proxies[1:]:
        assert mean(proxy.waits_s) <= 0.5
        assert max(proxy.waits_s) <= 1.5


def test_an_even_flood_uses_nearly_all_of_the_limit():
    assert sum(use(loaded([1 / 3] * 3), 10)) >= 95


def test_grants_follow_an_open_loop_flood_within_a_second():
    fleet = loaded((1, 0, 0))
    offer(fleet, (0, 0, 1))
    fleet.run(1)
    assert fleet.proxies[2].grant.backends == {"a": 5, "b": 10}


def beside_a_flood(limit, level):
    world = World(
        terms({"x": limit}, {"shop": seats(None, "a", **{CATCH_ALL: level})}, a=claim(x=1))
    )
    world.flood(A, clients=200, on=["p0"])
    world.run(1)
    return world


@pytest.mark.parametrize("clients", [1, 5, 30])
def test_steady_demand_beside_a_flood_is_met_within_a_second(clients):
    world = beside_a_flood(60, Level())
    world.flood(A, clients=clients, on=["p1"])
    world.run(0.9, world.check_limits)
    assert world.spread("a") == [60 - clients, clients, 0]


@pytest.mark.parametrize(
    ("limit", "level", "kept"),
    [
        (12, Level(), 0),
        (60, Level(), 1),
        (12, Level(queue_length=0), 4),
        (12, Level(queue_timeout_s=0.2), 4),
    ],
)
def test_between_bursts_a_proxy_keeps_its_peak_only_if_they_cannot_queue(limit, level, kept):
    world = beside_a_flood(limit, level)
    for clients in [4, 0, 0] * 5:
        world.flood(A, clients=clients, on=["p1"])
        world.run(0.1, world.check_limits)
    assert world.granted("a")[1] == kept
