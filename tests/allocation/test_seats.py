import random
from statistics import mean

import pytest

from fairkeel.allocation.terms import Policy
from fairkeel.model.config import Level
from fairkeel.model.seats import divide
from tests.allocation.holders import Kind
from tests.allocation.test_budgets import longest_gap_s
from tests.allocation.world import ONE_LEVEL, World, claim, seats, terms

A = Kind("a")
WEB, BATCH, OPS = Kind("a", "web"), Kind("a", "batch"), Kind("a", "ops")
EXEMPT = Level(exempt=True, shares=0)


def shop(count, proxies=3, **levels):
    return World(terms(policies={"shop": seats(count, "a", **levels)}), proxies)


def settled(world):
    world.run(2, world.check_limits)
    return dict(world.held("shop"))


@pytest.mark.parametrize("clients", [0, 3, 700])
def test_a_lone_proxy_gets_the_policys_own_numbers(clients):
    levels = {
        "ops": Level(exempt=True, shares=10, lendable_percent=50),
        "web": Level(shares=40, lendable_percent=25),
        "batch": Level(shares=30, lendable_percent=0, borrowing_percent=20),
    }
    world = shop(21, 1, **levels)
    world.flood(WEB, BATCH, clients=clients)
    world.flood(OPS, clients=min(clients, 30))
    for grant in world.run(2, lambda: world.stored.proxies["p0"].policies["shop"]):
        assert (grant.seats, grant.levels) == (21, divide(21, levels))


def test_proxies_split_max_min():
    world = shop(20)
    for name, clients in zip(world.proxies, (2, 30, 300), strict=True):
        world.flood(A, clients=clients, on=[name])
    settled(world)
    assert world.spread("a") == [2, 9, 9]


def test_remainders_of_several_levels_go_to_different_proxies():
    world = shop(12, web=Level(), batch=Level(), ops=Level())
    world.flood(WEB, BATCH, OPS)
    assert settled(world) == {"web": 4, "batch": 4, "ops": 4}
    assert world.spread("a") == [4, 4, 4]


@pytest.mark.parametrize(("count", "proxies", "gap_s"), [(2, 3, 1.3), (1, 2, 1.3), (2, 6, 2.5)])
def test_fewer_seats_than_proxies_rotate(count, proxies, gap_s):
    world = shop(count, proxies)
    world.flood(A)
    settled(world)
    seen = world.run(13, lambda: world.check_limits() or world.spread("a"))
    for one in zip(*seen, strict=True):
        assert longest_gap_s(one) <= gap_s
        assert mean(one) == pytest.approx(count / proxies, rel=0.25)


def test_a_turn_lasts_until_it_has_been_served():
    world = shop(1)
    world.flood(Kind("a", seconds=3))
    assert all(map(any, zip(*world.run(10, lambda: world.spread("a")), strict=True)))


def test_a_seat_that_is_held_for_good_leaves_the_other_to_rotate():
    world = shop(2)
    world.flood(Kind("a", seconds=999), clients=1, on=["p0"])
    world.run(1)
    world.flood(A, on=["p1", "p2"])
    world.run(3)
    _, one, other = zip(*world.run(10, lambda: world.spread("a")), strict=True)
    assert max(longest_gap_s(one), longest_gap_s(other)) <= 2.5
    assert mean(one) + mean(other) >= 0.85


@pytest.mark.parametrize(("count", "expected"), [(4, 1), (9, 2), (12, 3), (20, 5)])
def test_wide_requests_get_whole_widths(count, expected):
    world = shop(count)
    world.flood(Kind("a", width=4))
    settled(world)
    seen = world.run(6, lambda: world.spread("a"))
    assert mean(map(sum, seen)) >= 0.85 * expected
    assert all(map(any, zip(*seen, strict=True)))


def test_a_waiter_wider_than_its_proxys_share_is_served_among_narrow_ones():
    world = shop(6)
    world.flood(A, on=["p0", "p1"])
    settled(world)
    world.flood(Kind("a", width=5), clients=1, on=["p2"])
    for one in zip(*world.run(8, lambda: world.spread("a")), strict=True):
        assert longest_gap_s(one) <= 2.5


def test_wide_levels_pool_their_odd_seats():
    world = shop(12, 2, web=Level(), batch=Level())
    world.flood(Kind("a", "web", width=4), on=["p0"])
    world.flood(Kind("a", "batch", width=4), on=["p1"])
    assert sorted(settled(world).values()) == [4, 8]


def test_levels_get_their_nominal_seats_wherever_their_requests_land():
    world = shop(40, web=Level(shares=75), batch=Level(shares=25))
    world.flood(BATCH)
    assert settled(world) == {"batch": 40}
    world.flood(WEB, on=["p0"])
    world.run(1)
    assert world.held("shop") == {"web": 30, "batch": 10}


def test_reserved_seats_are_not_lent_and_are_ready_everywhere():
    world = shop(40, web=Level(shares=75, lendable_percent=50), batch=Level(shares=25))
    world.flood(BATCH, on=["p0"])
    assert settled(world) == {"batch": 25}
    world.flood(WEB, clients=3)
    world.run(0.1)
    assert world.held("shop") == {"batch": 25, "web": 9}


def test_a_borrowing_limit_holds_over_the_fleet():
    world = shop(40, web=Level(shares=75), batch=Level(shares=25, borrowing_percent=100))
    world.flood(BATCH)
    assert settled(world) == {"batch": 20}
    world.flood(BATCH, clients=0, on=["p0", "p1"])
    settled(world)
    assert world.spread("a") == [0, 0, 20]


@pytest.mark.parametrize(("priority", "expected"), [(0, (30, 10)), (1, (35, 5)), (-1, (15, 25))])
def test_borrowers_go_by_priority_and_then_by_nominal(priority, expected):
    batch = Level(shares=5, priority=priority)
    world = shop(40, web=Level(shares=15), batch=batch, idle=Level(shares=20))
    world.flood(WEB, on=["p0", "p1"])
    world.flood(BATCH, on=["p1", "p2"])
    held = settled(world)
    assert sum(held.values()) == 40
    # The proxy that has both divides by its own nominal seats, which are rounded.
    assert (held["web"], held["batch"]) == pytest.approx(expected, abs=1)


@pytest.mark.parametrize(("exempt", "expected"), [(4, 16), (10, 10), (30, 10)])
def test_exempt_requests_push_other_proxies_back_to_the_reserved_seats(exempt, expected):
    world = shop(20, ops=EXEMPT, web=Level(lendable_percent=50))
    world.flood(OPS, clients=exempt, on=["p0"])
    world.flood(WEB)
    assert settled(world) == {"ops": exempt, "web": expected}


def test_more_levels_than_seats_take_turns():
    world = shop(2, **dict.fromkeys(("web", "batch", "ops"), Level(lendable_percent=0)))
    for name, kind in zip(world.proxies, (WEB, BATCH, OPS), strict=True):
        world.flood(kind, on=[name])
    seen = world.run(10, lambda: world.check_limits() or world.spread("a"))
    assert all(mean(one) >= 0.5 for one in zip(*seen, strict=True))


@pytest.mark.parametrize("limited", ["seats", "budget"])
def test_grants_follow_a_shift_within_a_second(limited):
    world = shop(30) if limited == "seats" else World(terms({"x": 30}, a=claim(x=1)))
    world.flood(A, on=["p0"])
    world.run(2)
    world.flood(A, clients=0)
    world.flood(A, on=["p2"])
    world.run(0.8, world.check_limits)
    assert world.spread("a") == [0, 0, 30]


def test_well_below_the_limit_nobody_waits_and_grants_stay_put():
    levels = {"web": Level(lendable_percent=50), "batch": Level(borrowing_percent=50)}
    policies = {"shop": seats(120, "a", "b", **levels)}
    world = World(terms({"x": 300}, policies, a=claim(x=2), b=claim(x=1)))
    chance = random.Random(1)

    def vary():
        for proxy in world.proxies.values():
            assert len(proxy.running) == sum(proxy.clients.values())
            for kind in (WEB, Kind("b", "batch")):
                proxy.clients[kind] = sum(chance.random() < 0.25 for _ in range(16))

    world.run(1)
    world.run(5, vary)
    before = sum(world.epochs())
    world.run(20, vary)
    assert sum(world.epochs()) - before <= 30  # of 600 chances


@pytest.mark.parametrize(
    ("views", "expected"),
    [
        ((16, 16, 0), 16),
        ((16, 16, 900), 16),
        ((16, 16, 4), 16),
        ((16, 4), 16),
        ((16, 900), 16),
        ((0, 16), 16),
        ((8, 8), 8),
        ((16, 24, 24), 24),
        ((0, 0, 0), 0),
    ],
)
def test_seats_per_endpoint_follow_the_common_view(views, expected):
    policy = Policy(seats_per_endpoint=4, levels=ONE_LEVEL, backends=frozenset("a"))
    world = World(terms(policies={"shop": policy}), len(views))
    world.flood(A)
    for each in ([16] * len(views), views):
        for proxy, view in zip(world.proxies.values(), each, strict=True):
            proxy.capacity = view
        world.run(1)
    assert world.running("a") == expected
