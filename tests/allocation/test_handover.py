from dataclasses import replace

import pytest

from fairkeel.allocation.allocator import Allocator
from fairkeel.allocation.messages import (
    BackendReport,
    Consumer,
    ConsumerGrant,
    ConsumerReport,
    Fleet,
    Grant,
    Grants,
    LevelReport,
    PolicyReport,
    Proxy,
    Report,
    Want,
)
from fairkeel.model.config import CATCH_ALL, Level
from tests.allocation.holders import Kind
from tests.allocation.world import World, claim, seats, terms

A = Kind("a")
TEN = terms({"x": 10}, a=claim(x=1))


def report(epoch=0, use=0, want=50):
    level = LevelReport(want={"a": Want(want, want)})
    policies = {"uses/a": PolicyReport(levels={CATCH_ALL: level})}
    return Report(epoch, policies, {"a": BackendReport(use, use)})


class Desk:
    """Steps an allocator with reports that the test writes itself."""

    def __init__(self, *, alone=True, consumers=None, **stored):
        self.allocator = Allocator(Grants(stored, consumers or {}), alone=alone)
        self.terms, self.now = TEN, 1000.0

    def run(self, seconds=0.1, *, is_readable=True, **reports):
        """Those that are named are heard all the while. Returns each proxy's requests."""
        for _ in range(round(seconds * 10)):
            self.now += 0.1
            fleet = Fleet({name: Proxy(self.now, each) for name, each in reports.items()})
            self.step(fleet if is_readable else None)
        return {name: grant.backends.get("a", 0) for name, grant in self.grants.items()}

    def step(self, fleet):
        self.outcome = self.allocator.step(self.now, self.terms, fleet)
        self.grants = self.outcome.grants.proxies


def holding_all(**options):
    return Desk(p=Grant(7, backends={"a": 10}), **options)


def test_a_grant_grows_only_as_another_is_acknowledged_and_released():
    desk = holding_all()
    assert desk.run(0.5, p=report(7, 10), q=report()) == {"p": 5, "q": 0}
    assert desk.run(0.2, p=report(8, 8), q=report()) == {"p": 5, "q": 2}
    assert desk.run(0.1, p=report(8, 5), q=report()) == {"p": 5, "q": 5}


def test_a_grant_that_is_not_acknowledged_counts_even_once_it_is_replaced():
    desk = Desk()
    assert desk.run(p=report()) == {"p": 10}
    assert desk.run(0.5, p=report(), q=report()) == {"p": 5, "q": 0}
    assert desk.run(p=report(2, 5), q=report()) == {"p": 5, "q": 5}


def test_an_old_report_that_comes_late_frees_nothing():
    desk = holding_all()
    desk.run(p=report(7, 10), q=report())
    desk.run(p=report(8, 10), q=report())
    assert desk.run(p=report(6, 0), q=report()) == {"p": 5, "q": 0}


def test_silence_loses_a_grant_after_three_seconds():
    desk = holding_all()
    desk.run(p=report(7, 10))
    assert desk.run(2.9, q=report())["q"] == 0
    assert desk.run(0.2, q=report()) == {"q": 10}


def test_a_proxy_with_no_report_is_alive_and_its_last_report_stands():
    desk = holding_all()
    desk.run(p=report(7, 10))
    assert desk.run(5, p=None) == {"p": 10}
    assert desk.outcome.figures.backends["a"].demand == 50


def test_a_lost_holder_that_redis_still_shows_stays_lost():
    desk = holding_all()
    for _ in range(40):
        desk.now += 0.1
        desk.step(Fleet({"p": Proxy("the same beat", report(7, 10))}))
    assert not desk.grants


@pytest.mark.parametrize("is_stepped", [True, False])
def test_silence_does_not_count_while_redis_is_not_read(is_stepped):
    desk = holding_all()
    desk.run(p=report(7, 10))
    if is_stepped:
        assert desk.run(60, is_readable=False) == {"p": 10}
    else:
        desk.now += 60
    assert desk.run(1.9, q=report())["q"] == 0
    assert desk.run(1.3, q=report()) == {"q": 10}


def test_a_flapping_redis_does_not_keep_the_dead_alive():
    desk = holding_all()
    for _ in range(10):
        desk.run(0.5)
        desk.run(0.2, is_readable=False)
    assert not desk.grants


def test_nothing_moves_in_the_grace():
    desk = Desk(alone=False, p=Grant(7, backends={"a": 4}))
    desk.run(5, is_readable=False)
    assert desk.run(2.9, q=report()) == {"p": 4}
    assert desk.outcome.in_grace
    assert desk.run(0.3, q=report()) == {"q": 10}
    assert not desk.outcome.in_grace


def test_an_emptied_redis_starts_the_grace_again():
    desk = holding_all(alone=False)
    desk.run(4, p=report(7, 10))
    desk.run(2)
    desk.allocator.emptied()
    assert desk.run(2.9, q=report()) == {"p": 10}
    assert desk.outcome.in_grace
    assert desk.run(0.3, q=report()) == {"q": 10}


def test_holders_keep_what_they_have_when_all_grants_were_lost():
    desk = Desk(alone=False)
    assert desk.run(3.2, p=report(41, 3, want=0), q=report(5, 7, want=0)) == {"p": 3, "q": 7}
    assert (desk.grants["p"].epoch, desk.grants["q"].epoch) == (42, 6)


def test_alone_the_first_grant_comes_at_once_and_stored_grants_are_respected():
    desk = Desk(consumers={"job": ConsumerGrant(3, 2, claim(x=3).costs)})
    assert desk.run(p=report()) == {"p": 4}
    assert not desk.outcome.in_grace


def test_every_live_proxy_gets_a_grant_that_names_every_policy_with_seats():
    desk = Desk()
    desk.terms = terms({"x": 1}, {"shop": seats(1, "b")}, a=claim(x=1))
    desk.run(p=Report(), q=None)
    assert [grant.policies.keys() for grant in desk.grants.values()] == [{"shop"}] * 2
    assert sorted(grant.policies["shop"].seats for grant in desk.grants.values()) == [0, 1]


def test_a_grant_made_before_any_report_is_repeated_above_the_reported_epoch():
    desk = Desk()
    desk.run(p=None)
    desk.run(p=report(1, 3))
    assert desk.grants["p"] == Grant(2, backends={"a": 10})


def test_a_holder_that_never_acknowledges_is_not_sent_grants_without_end():
    desk = Desk()
    for limit in range(100, 50, -1):
        desk.terms = terms({"x": limit}, a=claim(x=1))
        desk.run(p=report())
    assert desk.grants["p"].epoch < 10
    assert desk.run(p=report(desk.grants["p"].epoch, 0)) == {"p": 51}


def test_the_even_part_that_a_proxy_takes_of_a_new_policy_is_counted():
    desk = Desk(p=Grant(1), q=Grant(1))
    desk.terms = terms(policies={"shop": seats(10, "a")})
    level = LevelReport(want={"a": Want(50, 50)})
    desk.run(p=Report(1, {"shop": PolicyReport(5, levels={CATCH_ALL: level})}), q=Report(1))
    assert [grant.policies["shop"].seats for grant in desk.grants.values()] == [5, 0]


def test_reports_of_other_snapshots_and_odd_numbers_do_no_harm():
    desk = Desk()
    desk.terms = terms({"x": 10}, {"shop": seats(4, "a", "b")}, a=claim(x=1))
    wants = [Want(0, 5), Want(0, 0), Want(2**53, 2**53), Want(3, 2**53), Want(2**53, 1)]
    for want in wants:
        level = LevelReport(width=2**53, want=dict.fromkeys(("a", "b", "gone"), want))
        policy = PolicyReport(levels={"old": level, CATCH_ALL: level})
        odd = Report(0, {"shop": policy, "old": policy}, {"gone": BackendReport(9, 9)})
        assert sum(desk.run(0.6, p=odd, q=report()).values()) <= 10


def test_an_idle_fleet_costs_no_work():
    desk = holding_all()
    idle = report(7, 10, want=0)
    desk.run(p=idle)
    outcome = desk.outcome
    desk.run(10, p=idle)
    assert desk.outcome is outcome


def test_a_released_consumer_frees_its_grant_at_once():
    desk = Desk()
    job = {"job": Consumer(1, ConsumerReport(claim(x=10), demand=1))}
    desk.step(Fleet(consumers=job))
    assert desk.outcome.grants.consumers["job"].units == 1
    desk.allocator.release("job")
    desk.step(Fleet({"p": Proxy(1, report())}, job))
    assert desk.outcome.grants == Grants({"p": Grant(1, backends={"a": 10})})


def test_a_consumer_that_changes_its_costs_is_counted_at_the_old_until_it_acknowledges():
    desk = Desk(consumers={"job": ConsumerGrant(3, 1, claim(x=8).costs)})
    for epoch, requests in ((3, 2), (4, 8)):
        job = Consumer(epoch, ConsumerReport(claim(x=2), 1, epoch, 1))
        desk.step(Fleet({"p": Proxy(epoch, report())}, {"job": job}))
        assert desk.grants["p"].backends == {"a": requests}


def flooded():
    world = World(terms({"x": 12}, a=claim(x=1)))
    world.flood(A)
    world.run(1)
    return world


@pytest.mark.parametrize(
    "tighter",
    [
        terms({"x": 6}, a=claim(x=1)),
        terms({"x": 12}, a=claim(x=2)),
        terms({"x": 12}, a=claim(x=1, maximum=6)),
    ],
)
def test_tighter_terms_let_requests_end_and_give_nobody_more_meanwhile(tighter):
    world = World(terms({"x": 12}, a=claim(x=1)))
    world.flood(Kind("a", seconds=3), on=["p0"])
    world.run(1)
    world.terms = tighter
    world.flood(A, on=["p1"])
    assert world.run(1.5, lambda: world.spread("a")) == [[12, 0, 0]] * 15
    world.run(4)
    assert world.spread("a") == [3, 3, 0]


def test_a_new_borrowing_limit_waits_for_the_seats_that_were_borrowed():
    levels = {"web": Level(), CATCH_ALL: Level()}
    world = World(terms(policies={"shop": seats(12, "a", **levels)}), 2)
    world.flood(Kind("a", seconds=3), clients=9, on=["p0"])
    world.run(1)
    levels[CATCH_ALL] = replace(levels[CATCH_ALL], borrowing_percent=0)
    world.terms = terms(policies={"shop": seats(12, "a", **levels)})
    world.run(0.2)
    world.flood(A, on=["p1"])
    assert world.run(1.5, lambda: world.spread("a")) == [[9, 0]] * 15
    world.run(4)
    assert world.spread("a") == [3, 3]


def test_a_holder_that_returns_after_losing_its_grant_is_fitted_in_again():
    world = flooded()
    world.cut_until["p0"] = world.ticks + 50
    world.run(4.9)
    assert world.spread("a") == [4, 6, 6]  # over by its last grant, and no more
    world.run(0.5)
    assert world.spread("a") == [4, 4, 4]


def test_a_restarted_proxy_resumes_its_grant():
    world = flooded()
    epochs = world.epochs()
    world.proxies["p0"].restart()
    world.run(0.3, world.check_limits)
    assert (world.spread("a"), world.epochs()) == ([4, 4, 4], epochs)


@pytest.mark.parametrize("mishap", [World.restart_allocator, World.empty_redis])
def test_traffic_and_jobs_run_on_through_a_mishap(mishap):
    world = World(terms({"x": 12}, a=claim(x=1)), alone=False)
    world.flood(A)
    job = world.consume("job", claim(x=3), seconds=99)
    world.run(6)
    mishap(world)
    assert set(world.run(6, lambda: (world.running("a"), job.grant.units))) == {(9, 1)}
