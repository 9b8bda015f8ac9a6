"""What holds for any terms, any traffic and any mishap."""

from collections import Counter
from dataclasses import replace
from statistics import mean

from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from fairkeel.allocation.split import portion
from fairkeel.allocation.terms import Terms
from fairkeel.model.config import Level
from fairkeel.model.seats import divide
from tests.allocation.holders import Kind, SimProxy, policy_of
from tests.allocation.world import World, claim, seats, terms

BACKENDS = ("a", "b", "c")
PROXIES = ("p0", "p1", "p2", "p3")
LEVELS = ("web", "batch")


def examples(count):
    return settings(
        derandomize=True,
        database=None,
        deadline=None,
        max_examples=count,
        phases=[Phase.generate],  # Shrinking a simulation takes minutes.
        suppress_health_check=[HealthCheck.too_slow],
    )


COSTS = st.sampled_from([1, 0.1, 0.7, 2, 5, 10])
CLAIMS = st.builds(
    lambda costs, **rest: claim(**costs, **rest),
    st.dictionaries(st.sampled_from("xy"), COSTS, min_size=1),
    share=st.sampled_from([1, 1, 3]),
    minimum=st.sampled_from([0, 0, 2]),
    maximum=st.sampled_from([None, None, 5]),
    priority=st.integers(0, 1),
)
LIMITS = st.tuples(st.sampled_from([10, 2.5, 1, 25]), st.sampled_from(["fair", "priority"]))
LEVEL = st.builds(
    Level,
    shares=st.sampled_from([30, 10, 1]),
    lendable_percent=st.sampled_from([100, 50, 0]),
    borrowing_percent=st.sampled_from([None, 0, 50]),
    priority=st.integers(0, 1),
)


@st.composite
def any_terms(draw):
    """`a` has seats and budgets, `b` seats and perhaps budgets, `c` budgets."""
    levels = {name: draw(LEVEL) for name in LEVELS}
    policies = {
        "shop": seats(draw(st.sampled_from([8, 1, 2, 5, 20])), "a", "b", **levels),
        "open": seats(None, "c", **levels),
    }
    claims = {name: draw(CLAIMS) for name in draw(st.sampled_from(["abc", "ac"]))}
    return terms({"x": draw(LIMITS), "y": draw(LIMITS)}, policies, **claims)


def traffic(widths=(1,), seconds=(0.1,), clients=(20, 1, 3)):
    kinds = st.builds(Kind, *map(st.sampled_from, (BACKENDS, LEVELS, widths, seconds)))
    return st.dictionaries(kinds, st.sampled_from(clients), max_size=3)


ANY_TRAFFIC = traffic(widths=(1, 0, 2, 3), seconds=(0.1, 0.5, 2.5))
HOLDERS = st.sampled_from([*PROXIES, "job"])
EVENTS = st.one_of(
    st.tuples(st.just("shift"), st.sampled_from(PROXIES), ANY_TRAFFIC),
    st.tuples(st.just("delay"), HOLDERS, st.integers(0, 4)),
    st.tuples(st.just("cut"), HOLDERS, st.integers(1, 8)),
    st.tuples(st.sampled_from(["crash", "restart"]), HOLDERS),
    st.tuples(st.just("consume"), CLAIMS, st.integers(0, 6)),
    st.tuples(st.sampled_from(["lose all", "outage"])),
    st.tuples(st.sampled_from(["take over", "empty"])),
)


def befall(world, event):
    match event:
        case "shift", name, clients:
            world.proxies.setdefault(name, SimProxy()).clients = clients
        case "delay", name, ticks:
            world.delays[name] = ticks
        # A longer cut could cost a live holder its grant, and then it may overshoot.
        case "cut", name, ticks if world.cut_until.get(name, -99) + 15 < world.ticks:
            world.cut_until[name] = world.ticks + ticks
        case "crash", name:
            world.kill(name)
        case "restart", name if name in world.proxies:
            clients = world.proxies[name].clients
            world.kill(name)
            befall(world, ("shift", name, clients))
        case "consume", each, demand:
            job = world.consumers.get("job") or world.consume("job", each, seconds=1.5)
            job.demand = demand
        case ["take over"]:
            world.restart_allocator()
        case ["empty"]:
            world.empty_redis()
        case ["lose all"]:
            world.empty_redis()
            world.restart_allocator()
        case ["outage"]:
            world.is_redis_up = False
            world.run(3.5, world.check_limits)
            world.is_redis_up = True
            befall(world, ("cut", "p0", 5))  # It reconnects late.


def started(terms, loads):
    world = World(terms, len(loads))
    for proxy, clients in zip(world.proxies.values(), loads, strict=True):
        proxy.clients = clients
    return world


def history(shortest, longest):
    pauses = st.sampled_from([0.2, 0.1, 0.5, 1.2, 3.2])
    return st.lists(st.tuples(EVENTS, pauses), min_size=shortest, max_size=longest)


@examples(50)
@given(
    any_terms(),
    st.lists(ANY_TRAFFIC, min_size=3, max_size=3),
    st.permutations([0, 1, 4]),
    history(6, 12),
)
def test_grants_in_force_never_exceed_a_limit(terms, loads, delays, events):
    world = started(terms, loads)
    world.delays = dict(zip(world.proxies, delays, strict=True))
    world.run(0.5, world.check_limits)
    for event, seconds in events:
        befall(world, event)
        world.run(seconds, world.check_limits)


def stranded(world):
    """The kinds of request that wait, although the fleet has all that one more would need."""
    terms, held = world.terms, world.held("shop")
    policy = terms.policies["shop"]
    limits = divide(policy.seats, policy.levels)

    def has_seat(level):
        after = held + Counter([level])
        claimed = sum(max(after[name], each.reserved) for name, each in limits.items())
        most = policy.seats if limits[level].most is None else limits[level].most
        is_lendable = claimed <= policy.seats and after[level] <= most
        return after.total() <= policy.seats and (
            after[level] <= limits[level].reserved or is_lendable
        )

    def has_budget(backend):
        each = terms.backends.get(backend, claim())
        return world.running(backend) != each.maximum and all(
            world.used(name) + cost <= terms.budgets[name].limit
            for name, cost in each.costs.items()
        )

    return {
        kind
        for proxy in world.proxies.values()
        for kind in proxy.waiting()
        if has_budget(kind.backend)
        and (policy_of(terms, kind.backend)[0] != "shop" or has_seat(kind.level))
    }


def one_backend_a_level(clients):
    """Where two backends meet in a proxy's level, its flows decide which of them gets a seat."""
    return dict({(k.backend == "c", k.level): (k, n) for k, n in clients.items()}.values())


@examples(70)
@given(
    any_terms(), st.lists(traffic().map(one_backend_a_level), min_size=1, max_size=4), history(0, 2)
)
def test_capacity_is_not_stranded(terms, loads, events):
    world = started(terms, loads)
    for event, seconds in events:
        if event[0] not in ("shift", "consume"):
            world.run(seconds)
            befall(world, event)
    world.delays.clear()
    world.run(4.5 if events else 1)
    # Turns idle some capacity, but only for a moment.
    moments = world.run(3, lambda: stranded(world))
    assert mean(map(bool, moments)) <= 0.5


@examples(40)
@given(any_terms(), st.lists(traffic((1, 2)).map(one_backend_a_level), min_size=2, max_size=3))
def test_among_equals_nobody_stays_at_zero(terms, loads):
    levels = dict.fromkeys(LEVELS, Level())
    terms = Terms(
        {name: replace(each, levels=levels) for name, each in terms.policies.items()},
        {name: replace(each, policy="fair") for name, each in terms.budgets.items()},
        {name: replace(each, minimum=0) for name, each in terms.backends.items()},
    )

    def can_fit(kind):
        costs = terms.backends.get(kind.backend, claim()).costs
        is_cheap = all(cost <= terms.budgets[name].limit for name, cost in costs.items())
        return is_cheap and 2 * kind.width <= terms.policies["shop"].seats + 1

    loads = [{kind: n for kind, n in load.items() if can_fit(kind)} for load in loads]
    world = started(terms, loads)
    world.run(1)
    unserved = {(name, kind.backend) for name, it in world.proxies.items() for kind in it.clients}
    while unserved:
        assert world.ticks < 400, unserved
        world.run(0.1)
        unserved = {each for each in unserved if not world.proxies[each[0]].requests(each[1])}


@examples(20)
@given(any_terms(), st.sampled_from(BACKENDS), st.sampled_from(PROXIES[:3]), st.integers(2, 10**6))
def test_overstating_demand_gains_nothing_over_a_backlogged_rival(terms, backend, liar, factor):
    def served(factor):
        world = World(terms)
        world.flood(*(Kind(name, "web") for name in BACKENDS), clients=300)
        world.proxies[liar].overstates[backend] = factor
        return world.run(2.5, lambda: [world.spread(name) for name in BACKENDS])

    assert served(factor) == served(1)


COLUMNS = st.lists(st.tuples(st.integers(0, 30), st.integers(0, 90)), min_size=1, max_size=8)


@examples(200)
@given(st.integers(0, 300), COLUMNS)
def test_a_portion_hands_out_everything_with_needs_first_and_then_stays(total, columns):
    needs, before = map(list, zip(*columns, strict=True))
    amounts = portion(total, needs, before)
    assert sum(amounts) == total
    assert sum(map(min, amounts, needs)) == min(total, sum(needs))
    assert portion(total, needs, amounts) == amounts
