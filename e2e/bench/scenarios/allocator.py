"""How long one step of the allocator takes for a large fleet."""

import random
import time
from fractions import Fraction
from statistics import median

from e2e.bench.report import Result, Table, Target
from fairkeel.allocation.allocator import Allocator
from fairkeel.allocation.messages import (
    BackendReport,
    Fleet,
    Grant,
    Grants,
    LevelReport,
    PolicyReport,
    Proxy,
    Report,
    Want,
)
from fairkeel.allocation.terms import Budget, Claim, Policy, Terms
from fairkeel.model.config import CATCH_ALL, Level

PROXIES = 100
BACKENDS = 200
BUDGETS = 10
POLICIES = 10
LEVELS = {
    "web": Level(shares=60, lendable_percent=50),
    "batch": Level(shares=30, borrowing_percent=100, priority=1),
    CATCH_ALL: Level(shares=5),
}
STEP_S = 0.1
WARM_UP_STEPS = 3
# Capacity as a multiple of the mean demand, and the most that a proxy wants of a backend.
CASES = {
    "Well below the limits": (4, 9),
    "Overloaded twice over": (0.5, 9),
    "Fewer grants than proxies": (0.05, 9),
    "Idle": (1, 0),
}


async def run(lab, quick):
    steps = 3 if quick else 40
    times_ms = {name: measure(*case, steps) for name, case in CASES.items()}
    rows = [
        [name, f"{median(times):,.1f} ms", f"{max(times):,.1f} ms"]
        for name, times in times_ms.items()
    ]
    return Result(
        title="One allocation",
        method=(
            f"The allocator alone, for {PROXIES} proxies and {BACKENDS} backends in {POLICIES} "
            f"flow policies of {len(LEVELS)} levels. Each backend uses two of {BUDGETS} budgets, "
            "at fractional costs. Except when idle, every proxy has demand for every backend, "
            f"and all of it changes at each of {steps} steps. The figures are CPU time, without "
            "Redis and JSON."
        ),
        tables=[Table(["Fleet", "Median", "Most"], rows)],
        targets=[Target("Slowest median", max(map(median, times_ms.values())), 100, " ms")],
    )


def measure(capacity, most_wanted, steps):
    chance = random.Random(1)
    terms = make_terms(capacity, chance)
    allocator, grants, times_ms = Allocator(Grants(), alone=True), {}, []
    reports = {}
    for step in range(WARM_UP_STEPS + steps):
        for name in map(str, range(PROXIES)):
            grant = grants.get(name, Grant(0))
            if most_wanted or name not in reports or reports[name].epoch != grant.epoch:
                reports[name] = make_report(terms, grant, most_wanted, chance)
        fleet = Fleet({name: Proxy(step, report) for name, report in reports.items()})
        started = time.thread_time()
        grants = allocator.step(step * STEP_S, terms, fleet).grants.proxies
        times_ms.append((time.thread_time() - started) * 1000)
    return times_ms[WARM_UP_STEPS:]


def make_terms(capacity, chance):
    requests = PROXIES * BACKENDS * 5 * capacity
    budgets = {f"b{index}": Budget(Fraction(requests * 2 / BUDGETS)) for index in range(BUDGETS)}
    backends = {
        f"app-{index}": Claim(
            {name: Fraction(chance.randint(1, 19), 10) for name in chance.sample(list(budgets), 2)},
            share=Fraction(chance.randint(1, 3)),
        )
        for index in range(BACKENDS)
    }
    policies = {
        f"p{index}": Policy(
            seats=int(requests / POLICIES),
            levels=LEVELS,
            backends=frozenset(list(backends)[index::POLICIES]),
        )
        for index in range(POLICIES)
    }
    return Terms(policies, budgets, backends)


def make_report(terms, grant, most_wanted, chance):
    """Of a proxy that has adopted its grant, and whose requests are short."""
    policies, backends = {}, {}
    for name, policy in terms.policies.items():
        own, levels = grant.policies.get(name), {}
        for index, level in enumerate(LEVELS):
            want, held = {}, 0
            for backend in sorted(policy.backends)[index :: len(LEVELS)]:
                count = most_wanted and chance.randint(1, most_wanted)
                granted = grant.backends.get(backend, 0)
                backends[backend] = BackendReport(granted, min(granted, count))
                held += min(granted, count)
                if count:
                    want[backend] = Want(count, count)
            levels[level] = LevelReport(held, own and own.levels[level].most, want=want)
        policies[name] = PolicyReport(own.seats if own else 0, levels=levels)
    return Report(grant.epoch, policies, backends)
