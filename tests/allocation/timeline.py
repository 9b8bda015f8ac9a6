"""A simulated fleet in continuous time, with open-loop traffic and the real parts' timing.

`World` moves everything in step, which hides the time that capacity spends changing hands.
"""

import random
from collections import Counter, defaultdict, deque
from heapq import heappop, heappush
from itertools import count

from fairkeel.allocation.allocator import Allocator
from fairkeel.allocation.messages import Fleet, Grants, Proxy
from tests.allocation.holders import Kind, SimProxy

SERVICE_S = 0.1
QUEUE = 20
STEP_S = 0.105  # the pause, and the step itself
REPORT_S = 0.1
TRIP_S = 0.003
REFILL_S = 0.003  # a unit is taken for so much longer than its backend works


class QueueingProxy(SimProxy):
    def __init__(self):
        super().__init__()
        self.queues = defaultdict(deque)  # arrival times, by kind
        self.refused = Counter()
        self.wakes = 0
        self.waits_s = []

    def waiting(self):
        return Counter({kind: len(each) for kind, each in self.queues.items()}) + self.refused


class Timeline:
    def __init__(self, terms, seed, proxies=3):
        self.terms, self.now = terms, 0.0
        self.proxies = [QueueingProxy() for _ in range(proxies)]
        self.rates = {}  # arrivals a second at each proxy, by backend
        self._chance = random.Random(seed)
        self._worked_s = Counter()
        self._events, self._order = [], count()
        self._allocator = Allocator(Grants(), alone=True)
        self._heard, self._grants = {}, {}
        self._ring()
        self._after(STEP_S, self._allocate)

    def offer(self, backend, rates):
        self.rates[backend] = rates = list(rates)
        self._arrive_later(backend, rates)

    def run(self, seconds):
        """Returns the mean number of requests that each backend worked on."""
        end, self._worked_s = self.now + seconds, Counter()
        while self._events[0][0] <= end:
            self.now, _, action, arguments = heappop(self._events)
            action(*arguments)
        self.now = end
        return {name: self._worked_s[name] / seconds for name in self.rates}

    def _after(self, seconds, action, *arguments):
        heappush(self._events, (self.now + seconds, next(self._order), action, arguments))

    def _arrive_later(self, backend, rates):
        self._after(self._chance.expovariate(sum(rates)), self._arrive, backend, rates)

    def _arrive(self, backend, rates):
        if rates is not self.rates[backend]:
            return
        self._arrive_later(backend, rates)
        (proxy,), kind = self._chance.choices(self.proxies, rates), Kind(backend)
        if len(proxy.queues[kind]) < QUEUE:
            proxy.queues[kind].append(self.now)
            self._start(proxy)
        else:
            proxy.refused[kind] += 1

    def _start(self, proxy):
        for kind, queue in proxy.queues.items():
            while queue and proxy.fits(kind, self.terms):
                proxy.waits_s.append(self.now - queue.popleft())
                seconds = SERVICE_S * self._chance.uniform(0.5, 1.5)
                proxy.running.append(request := (seconds, kind))
                self._after(seconds + REFILL_S, self._finish, proxy, request)

    def _finish(self, proxy, request):
        proxy.running.remove(request)
        seconds, kind = request
        self._worked_s[kind.backend] += seconds
        self._start(proxy)

    def _ring(self):
        for proxy in self.proxies:
            self._after(TRIP_S, self._trade, proxy)

    def _trade(self, proxy, wakes=None):
        if wakes not in (None, proxy.wakes):
            return  # The bell cut this pause short.
        name, pause_s = str(self.proxies.index(proxy)), REPORT_S * self._chance.uniform(0.75, 1.25)
        self._heard[name] = Proxy(self.now, proxy.report(self.terms))
        proxy.refused.clear()
        grant = self._grants.get(name, proxy.grant)
        if grant.epoch > proxy.grant.epoch:
            proxy.grant, pause_s = grant, TRIP_S
            self._start(proxy)
            self._check_limits()
        proxy.wakes += 1
        self._after(pause_s, self._trade, proxy, proxy.wakes)

    def _allocate(self):
        grants = self._allocator.step(self.now, self.terms, Fleet(dict(self._heard))).grants.proxies
        if grants != self._grants:
            self._grants = grants
            self._ring()
        self._after(STEP_S, self._allocate)

    def _check_limits(self):
        for budget, each in self.terms.budgets.items():
            assert each.limit >= sum(
                claim.costs[budget] * proxy.requests_in_force(name)
                for name, claim in self.terms.backends.items()
                for proxy in self.proxies
            )
