"""A simulated fleet: holders, a Redis, a network that may be slow or lossy, and the allocator."""

from collections import Counter
from fractions import Fraction

from fairkeel.allocation.allocator import Allocator
from fairkeel.allocation.messages import Consumer, Fleet, Grants, Proxy
from fairkeel.allocation.terms import Budget, Claim, Policy, Terms
from fairkeel.model.config import CATCH_ALL, Level
from fairkeel.model.seats import divide
from tests.allocation.holders import SimConsumer, SimProxy

TICK_S = 0.1
ONE_LEVEL = {CATCH_ALL: Level(shares=5)}


def claim(share=1, minimum=0, maximum=None, priority=0, **costs):
    costs = {budget: Fraction(str(cost)) for budget, cost in costs.items()}
    return Claim(costs, Fraction(share), minimum, maximum, priority)


def seats(count, *backends, **levels):
    return Policy(seats=count, levels=levels or ONE_LEVEL, backends=frozenset(backends))


def terms(limits=None, policies=None, **claims):
    """A limit is a number, or a number and a budget policy."""
    budgets = {}
    for name, limit in (limits or {}).items():
        limit, policy = limit if isinstance(limit, tuple) else (limit, "fair")
        budgets[name] = Budget(Fraction(str(limit)), policy)
    policies = dict(policies or {})
    for name in claims:
        if not any(name in policy.backends for policy in policies.values()):
            policies[f"uses/{name}"] = seats(None, name)
    return Terms(policies, budgets, claims)


class World:
    def __init__(self, terms, proxies=3, *, alone=True):
        self.terms = terms
        self.proxies = {f"p{index}": SimProxy() for index in range(proxies)}
        self.consumers = {}
        self.ticks = 0
        self.is_redis_up = True
        self.cut_until = {}  # by holder: a tick before which its messages are lost
        self.delays = {}  # by holder: the ticks that a message takes, each way
        self.stored = Grants()
        self.allocator = Allocator(self.stored, alone=alone)
        self.outcome = None
        self._heard = {}
        self._in_flight = []

    def flood(self, *kinds, clients=50, on=None):
        for name in on or self.proxies:
            self.proxies[name].clients.update(dict.fromkeys(kinds, clients))

    def consume(self, name, claim, demand=1, seconds=0.1):
        self.consumers[name] = SimConsumer(claim, demand, seconds)
        return self.consumers[name]

    def kill(self, name):
        self.proxies.pop(name, None)
        self.consumers.pop(name, None)

    def restart_allocator(self):
        self.allocator = Allocator(self.stored)

    def empty_redis(self):
        self.stored, self._heard = Grants(), {}
        self.allocator.emptied()

    def run(self, seconds, measure=lambda: None):
        """Returns what `measure` says after each tick."""
        return [self._tick() or measure() for _ in range(round(seconds / TICK_S))]

    def running(self, backend):
        return sum(self.spread(backend))

    def spread(self, backend):
        return [proxy.requests(backend) for proxy in self.proxies.values()]

    def held(self, policy):
        return sum((each.held(self.terms, policy) for each in self.proxies.values()), Counter())

    def granted(self, backend):
        return [proxy.grant.backends.get(backend, 0) for proxy in self.proxies.values()]

    def epochs(self):
        return [proxy.grant.epoch for proxy in self.proxies.values()]

    def used(self, budget):
        return self._cost(budget, SimProxy.requests, lambda consumer: len(consumer.running))

    def in_force(self, budget):
        return self._cost(budget, SimProxy.requests_in_force, SimConsumer.in_force)

    def check_limits(self):
        terms, proxies = self.terms, self.proxies.values()
        for name, budget in terms.budgets.items():
            assert self.in_force(name) <= budget.limit
        for name, each in terms.backends.items():
            if each.maximum is not None:
                assert sum(proxy.requests_in_force(name) for proxy in proxies) <= each.maximum
        for name, policy in terms.policies.items():
            if policy.seats:
                assert sum(each.seats_in_force(terms, name) for each in proxies) <= policy.seats
                for level, (_, _, most) in divide(policy.seats, policy.levels).items():
                    if most is not None and not policy.levels[level].exempt:
                        assert sum(it.most_in_force(terms, name, level) for it in proxies) <= most

    def _cost(self, budget, of_proxy, of_consumer):
        return sum(
            each.costs.get(budget, 0) * sum(of_proxy(it, name) for it in self.proxies.values())
            for name, each in self.terms.backends.items()
        ) + sum(it.claim.costs.get(budget, 0) * of_consumer(it) for it in self.consumers.values())

    def _tick(self):
        self.ticks += 1
        now = self.ticks * TICK_S
        holders = self.proxies | self.consumers
        for name, holder in holders.items():
            self._deliver()
            holder.work(now, self.terms)
            is_due = self.ticks % max(1, round(holder.renew_s / TICK_S)) == 0
            if is_due or name not in self._heard:
                self._send(name, self._exchange, name, holder, holder.report(self.terms))
        self._deliver()
        fleet = Fleet(
            {name: each for name, each in self._heard.items() if isinstance(each, Proxy)},
            {name: each for name, each in self._heard.items() if isinstance(each, Consumer)},
        )
        self.outcome = self.allocator.step(now, self.terms, fleet if self.is_redis_up else None)
        if self.is_redis_up:
            self.stored = self.outcome.grants
            # The bell.
            for name, proxy in self.proxies.items():
                if name in self._heard:
                    self._answer(name, proxy)

    def _send(self, name, action, *arguments):
        if self.ticks >= self.cut_until.get(name, 0):
            self._in_flight.append((self.ticks + self.delays.get(name, 0), action, arguments))

    def _deliver(self):
        while due := [each for each in self._in_flight if each[0] <= self.ticks]:
            self._in_flight = [each for each in self._in_flight if each[0] > self.ticks]
            for _, action, arguments in due:
                action(*arguments)

    def _exchange(self, name, holder, report):
        if self.is_redis_up:
            kind = Proxy if isinstance(holder, SimProxy) else Consumer
            self._heard[name] = kind(self.ticks, report)
            self._answer(name, holder)

    def _answer(self, name, holder):
        grant = self.stored.proxies.get(name) or self.stored.consumers.get(name)
        if grant and grant.epoch > holder.grant.epoch:
            self._send(name, self._adopt, holder, grant)

    def _adopt(self, holder, grant):
        if grant.epoch > holder.grant.epoch:
            holder.grant = grant
