from dataclasses import replace
from itertools import groupby
from statistics import mean, mode

import pytest

from fairkeel.allocation import orders
from fairkeel.allocation.figures import BudgetFigures, ClaimFigures
from fairkeel.model.config import Level
from tests.allocation.holders import Kind
from tests.allocation.world import TICK_S, World, claim, seats, terms

A, B, C = Kind("a"), Kind("b"), Kind("c")
WAN = terms({"wan": 100}, a=claim(wan=10), b=claim(wan=5))


def flooded(terms, *kinds, proxies=3):
    world = World(terms, proxies)
    world.flood(*(kinds or map(Kind, terms.backends)))
    world.run(2, world.check_limits)
    return world


def totals(world):
    return tuple(world.running(name) for name in world.terms.backends)


def longest_gap_s(counts):
    return TICK_S * max(
        (len(list(run)) for busy, run in groupby(counts, bool) if not busy), default=0
    )


def test_two_floods_split_a_budget_evenly_and_then_nothing_moves():
    world = flooded(WAN)
    epochs = world.epochs()
    assert set(world.run(5, lambda: totals(world))) == {(5, 10)}
    assert (sorted(world.spread("a")), sorted(world.spread("b"))) == ([1, 2, 2], [3, 3, 4])
    assert world.epochs() == epochs


def test_an_unused_share_flows_to_who_wants_more():
    world = flooded(WAN, B)
    assert totals(world) == (0, 20)
    world.flood(A, clients=2, on=["p1"])
    world.run(1)
    assert totals(world) == (2, 16)


@pytest.mark.parametrize(
    ("limits", "claims", "expected"),
    [
        ({"x": 1}, [claim(x=0.1)], (10,)),
        ({"x": 0.3}, [claim(x=0.1)], (3,)),
        ({"x": 40}, [claim(x=1, share=3), claim(x=1)], (30, 10)),
        ({"x": 100}, [claim(x=30), claim(x=5)], (2, 8)),
        ({"x": 40}, [claim(x=1, maximum=4), claim(x=1)], (4, 36)),
        ({"x": 40}, [claim(x=1, minimum=30), claim(x=1)], (30, 10)),
        ({"x": 40}, [claim(x=1, minimum=5), claim(x=1)], (20, 20)),
        ({"x": 10}, [claim(x=1, minimum=10), claim(x=1, minimum=10)], (5, 5)),
        ({"x": 10}, [claim(x=11), claim(x=1)], (0, 10)),
        ({"x": 0}, [claim(x=1)], (0,)),
        ({"x": 10}, [claim(x=1, missing=1), claim(x=1)], (0, 10)),
        # Each gets two thirds of its dominant budget.
        ({"x": 9, "y": 18}, [claim(x=1, y=4), claim(x=3, y=1)], (3, 2)),
        # All or none: one that cannot have y takes no x either.
        ({"x": 10, "y": 0}, [claim(x=1, y=1), claim(x=1)], (0, 10)),
        ({"x": (10, "priority")}, [claim(x=1, priority=2), claim(x=1, priority=1)], (0, 10)),
        ({"x": (10, "priority")}, [claim(x=4, priority=1), claim(x=1, priority=2)], (2, 2)),
        ({"x": (10, "priority")}, [claim(x=1), claim(x=1), claim(x=1, priority=1)], (5, 5, 0)),
        ({"x": (10, "priority")}, [claim(x=1), claim(x=1, priority=1, minimum=3)], (7, 3)),
        ({"x": 10}, [claim(x=1, priority=2), claim(x=1, priority=1)], (5, 5)),
        # Priority in y gives the first no more than its fair share of x.
        (
            {"x": 10, "y": (8, "priority")},
            [claim(x=1, y=1), claim(x=1), claim(y=1, priority=1)],
            (5, 5, 3),
        ),
        # What the first cannot use for want of y flows on in x.
        (
            {"x": 10, "y": (8, "priority")},
            [claim(x=1, y=1, priority=1), claim(x=1), claim(y=1, maximum=6)],
            (2, 8, 6),
        ),
    ],
)
def test_floods_settle_at(limits, claims, expected):
    world = flooded(terms(limits, **dict(zip("abc", claims, strict=False))))
    # Not at every moment: a unit idles while it rotates among the proxies.
    assert mode(world.run(2, lambda: totals(world))) == expected


def test_a_minimum_that_is_not_demanded_is_lent():
    world = flooded(terms({"x": 10}, a=claim(x=1, minimum=8), b=claim(x=1)), B)
    assert totals(world) == (0, 10)


def test_a_policy_can_be_swapped(monkeypatch):
    def cheapest_first(bids):
        return [[bid] for bid in sorted(bids, key=lambda bid: bid.step)]

    monkeypatch.setitem(orders.POLICIES, "cheapest", cheapest_first)
    world = flooded(terms({"wan": (100, "cheapest")}, **WAN.backends))
    assert totals(world) == (0, 20)


@pytest.mark.parametrize("cost", [60, 90, 100])
def test_a_backend_that_costs_more_than_its_share_takes_turns(cost):
    world = flooded(terms({"wan": 100}, a=claim(wan=cost), b=claim(wan=5)))
    a, b = zip(*world.run(20, lambda: world.check_limits() or totals(world)), strict=True)
    assert 40 <= mean(a) * cost <= 55
    assert 40 <= mean(b) * 5 <= 55
    assert max(longest_gap_s(a), longest_gap_s(b)) <= 2


def test_turns_follow_shares():
    world = flooded(terms({"x": 1}, a=claim(x=1, share=3), b=claim(x=1)), proxies=1)
    a, b = zip(*world.run(30, lambda: totals(world)), strict=True)
    assert 2 <= sum(a) / sum(b) <= 3.5


def test_an_expensive_backend_gets_its_turn_among_long_requests():
    world = World(terms({"wan": 100}, a=claim(wan=100), b=claim(wan=5), c=claim(wan=5)))
    world.flood(Kind("b", seconds=4), Kind("c", seconds=3))
    world.run(1)
    world.flood(A)
    assert any(world.run(6, lambda: world.running("a")))


def test_a_backend_that_waits_for_a_stream_gives_way():
    world = World(terms({"wan": 100}, a=claim(wan=100), b=claim(wan=5)))
    world.flood(Kind("b", seconds=999), clients=1, on=["p0"])
    world.run(1)
    world.flood(A, B)
    world.run(13, world.check_limits)
    assert set(world.run(5, lambda: totals(world))) == {(0, 20)}


def test_what_long_requests_leave_is_shared_fairly():
    world = World(terms({"x": 30}, a=claim(x=1), b=claim(x=1), c=claim(x=1)))
    world.flood(Kind("a", seconds=999), clients=8)
    world.flood(B, clients=6, on=["p2"])
    world.run(2)
    world.flood(B, C)
    world.run(3, world.check_limits)
    assert totals(world) == (24, 3, 3)


def test_budget_is_not_stranded_behind_seats():
    policies = {"shop": seats(4, "a", "b")}
    world = flooded(terms({"x": 30}, policies, a=claim(x=1), b=claim(x=1), c=claim(x=1)))
    assert totals(world) == (2, 2, 26)


def test_seats_are_not_stranded_behind_a_budget():
    world = flooded(terms({"x": 2}, {"shop": seats(12, "a", "b")}, a=claim(x=1)), A, B)
    assert mean(world.run(3, lambda: world.running("b"))) >= 9.5
    assert mean(world.run(3, lambda: world.running("a"))) >= 1.7


def test_a_lone_seat_and_its_budget_travel_together():
    world = flooded(terms({"x": 1}, {"shop": seats(1, "a")}, a=claim(x=1)))

    def grants():
        stored = world.stored.proxies.values()
        return [(each.policies["shop"].seats, each.backends.get("a", 0)) for each in stored]

    seen = world.run(4, grants)
    assert all(seat == request for each in seen for seat, request in each)
    assert {each.index((1, 1)) for each in seen if (1, 1) in each} == {0, 1, 2}


def test_a_scarce_budget_goes_to_the_proxy_with_the_first_level():
    policy = seats(40, "a", web=Level(), batch=Level(priority=1))
    world = World(terms({"x": 6}, {"shop": policy}, a=claim(x=1)), 2)
    world.flood(Kind("a", "batch"), on=["p0"])
    world.flood(Kind("a", "web"), clients=5, on=["p1"])
    world.run(2)
    assert world.spread("a") == [1, 5]


def test_open_streams_keep_budget_but_no_seats():
    world = World(terms({"x": 12}, {"shop": seats(4, "a", "b")}, a=claim(x=1)), 2)
    world.flood(Kind("a", width=0, seconds=999), clients=10, on=["p0"])
    world.flood(B, on=["p1"])
    world.run(2)
    assert (world.running("a"), world.running("b")) == (10, 4)
    world.flood(A, on=["p0"])
    world.run(2)
    assert (world.running("a"), world.running("b")) == (12, 2)


def test_an_idle_fleet_has_some_of_everything_everywhere():
    world = flooded(WAN, Kind("a", seconds=0.1))
    world.flood(A, clients=0)
    world.run(2)
    assert min(world.granted("a") + world.granted("b")) >= 1
    assert world.in_force("wan") == 100


def test_spare_follows_the_traffic():
    world = World(terms({"x": 300}, a=claim(x=1), b=claim(x=1)))
    world.flood(A, clients=20, on=["p0"])
    world.run(2)
    busy, *idle = world.granted("a")
    assert busy >= 60
    assert all(10 <= each < busy for each in idle + world.granted("b"))


def test_figures():
    policies = {"shop": seats(6, "c")}
    world = World(replace(WAN, policies={**WAN.policies, **policies}))
    world.flood(A, C, clients=10)
    world.flood(B, clients=2)
    world.run(2)
    figures = world.outcome.figures
    assert figures.backends == {
        "a": ClaimFigures(demand=30, allowed=7, running=7, granted=7),
        "b": ClaimFigures(demand=6, allowed=6, running=6, granted=6),
        "c": ClaimFigures(demand=30, allowed=6, running=6, granted=0),
    }
    assert figures.budgets == {"wan": BudgetFigures(limit=100, use=100, demand=330, granted=100)}
    assert vars(figures.policies["shop"]) == {"seats": 6, "held": 6, "demand": 30, "granted": 6}


def test_a_consumer_shares_like_a_backend_and_gets_no_spare():
    world = flooded(WAN, B)
    job = world.consume("job", claim(wan=2), demand=100)
    world.run(3, world.check_limits)
    assert (job.grant.units, world.running("b")) == (25, 10)
    assert world.outcome.figures.consumers["job"].allowed == 25
    job.demand = 3
    world.flood(B, clients=0)
    world.run(3, world.check_limits)
    assert job.grant.units == 3


def test_a_consumer_gets_all_its_budgets_or_none():
    world = flooded(terms({"x": 10, "y": 1}, a=claim(x=1)))
    job = world.consume("job", claim(x=5, y=2))
    world.run(3)
    assert (job.grant.epoch, job.grant.units, world.running("a")) == (1, 0, 10)


def test_long_jobs_run_one_after_another_while_traffic_has_the_rest():
    world = flooded(WAN, B)
    first = world.consume("first", claim(wan=60), seconds=15)
    world.run(3)
    second = world.consume("second", claim(wan=60), seconds=15)
    first.demand = 0
    world.run(2, world.check_limits)
    assert set(world.run(10, lambda: (len(first.running), world.running("b")))) == {(1, 8)}
    assert any(world.run(5, lambda: world.check_limits() or second.running))
