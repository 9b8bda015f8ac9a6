"""Simulated proxies and consumers, which keep to the protocol and to their grants."""

from collections import Counter
from dataclasses import dataclass

from fairkeel.allocation.messages import (
    BackendReport,
    ConsumerGrant,
    ConsumerReport,
    Grant,
    LevelGrant,
    LevelReport,
    PolicyGrant,
    PolicyReport,
    Report,
    Want,
)
from fairkeel.model.config import CATCH_ALL

NO_SEATS = PolicyGrant(0, {})
NO_LEVEL = LevelGrant(0, 0, 0)


@dataclass(frozen=True)
class Kind:
    """Of request."""

    backend: str
    level: str = CATCH_ALL
    width: int = 1  # 0 for an open stream
    seconds: float = 0.1


class SimProxy:
    renew_s = 0.0

    def __init__(self):
        self.clients = {}  # by kind; each sends its next request at once
        self.capacity = None
        self.overstates = {}  # a factor, by backend
        self.restart()

    def restart(self):
        self.grant = Grant(0)
        self.running = []  # (end, kind)
        self._started_at = {}  # by kind
        self._report = None

    def work(self, now, terms):
        self.running = [each for each in self.running if each[0] > now]
        while ready := [kind for kind in self.waiting() if self.fits(kind, terms)]:
            kind = min(ready, key=lambda kind: self._rank(kind, terms))
            self.running.append((now + kind.seconds - 1e-6, kind))
            self._started_at[kind] = now

    def requests(self, backend):
        return sum(kind.backend == backend for _, kind in self.running)

    def held(self, terms, policy):
        held = Counter()
        for _, kind in self.running:
            if kind.backend in terms.policies[policy].backends:
                held[kind.level] += kind.width
        return held

    def seats_in_force(self, terms, policy):
        levels = terms.policies[policy].levels
        limited = sum(n for name, n in self.held(terms, policy).items() if not levels[name].exempt)
        return max(limited, self.grant.policies.get(policy, NO_SEATS).seats)

    def most_in_force(self, terms, policy, level):
        granted = self.grant.policies.get(policy, NO_SEATS).levels.get(level, NO_LEVEL).most
        return max(granted or 0, self.held(terms, policy)[level])

    def requests_in_force(self, backend):
        return max(self.grant.backends.get(backend, 0), self.requests(backend))

    def report(self, terms):
        policies = {
            name: PolicyReport(
                self.seats_in_force(terms, name),
                self.capacity,
                {level: self._level_report(terms, name, level) for level in policy.levels},
            )
            for name, policy in terms.policies.items()
        }
        backends = {
            name: BackendReport(self.requests_in_force(name), self.requests(name))
            for name in terms.backends
        }
        report = Report(self.grant.epoch, policies, backends)
        self._report = self._report if report == self._report else report
        return self._report

    def _level_report(self, terms, name, level):
        policy, waiting = terms.policies[name], self.waiting()
        want, width = {}, 1
        for kind, count in (waiting + Counter(kind for _, kind in self.running)).items():
            if kind.level == level and kind.backend in policy.backends:
                count *= self.overstates.get(kind.backend, 1)
                requests, seats = want.get(kind.backend, (0, 0))
                want[kind.backend] = Want(requests + count, seats + count * kind.width)
                width = max(width, kind.width if kind in waiting else 1)
        is_limited = policy.levels[level].borrowing_percent is not None
        use = self.most_in_force(terms, name, level) if is_limited else None
        return LevelReport(self.held(terms, name)[level], use, width, want)

    def waiting(self):
        return Counter(self.clients) - Counter(kind for _, kind in self.running)

    def fits(self, kind, terms):
        granted = self.grant.backends.get(kind.backend, 0)
        if kind.backend in terms.backends and self.requests(kind.backend) >= granted:
            return False
        name, policy = policy_of(terms, kind.backend)
        has_seats = policy.seats or policy.seats_per_endpoint
        if not has_seats or not kind.width or policy.levels[kind.level].exempt:
            return True
        grant, held = self.grant.policies.get(name, NO_SEATS), self.held(terms, name)
        own = grant.levels.get(kind.level, NO_LEVEL)
        held[kind.level] += kind.width
        if sum(n for level, n in held.items() if not policy.levels[level].exempt) > grant.seats:
            return False
        if held[kind.level] <= own.reserved:
            return True
        claimed = sum(max(held[level], each.reserved) for level, each in grant.levels.items())
        return claimed <= grant.seats and (own.most is None or held[kind.level] <= own.most)

    def _rank(self, kind, terms):
        name, policy = policy_of(terms, kind.backend)
        level, held = policy.levels[kind.level], self.held(terms, name)[kind.level]
        nominal = self.grant.policies.get(name, NO_SEATS).levels.get(kind.level, NO_LEVEL).nominal
        group = 0 if level.exempt else 1 if held < nominal else 2
        ratio = held / max(nominal, 1)
        waits_since = self._started_at.get(kind, 0)
        return group, level.priority, ratio, self.requests(kind.backend), waits_since


class SimConsumer:
    renew_s = 1.0

    def __init__(self, claim, demand, seconds=0.1):
        self.claim, self.demand, self.seconds = claim, demand, seconds
        self.restart()

    def restart(self):
        self.grant = ConsumerGrant(0, 0, {})
        self.running = []

    def work(self, now, terms):
        self.running = [end for end in self.running if end > now]
        more = min(self.grant.units, self.demand) - len(self.running)
        self.running += [now + self.seconds - 1e-6] * more

    def in_force(self):
        return max(self.grant.units, len(self.running))

    def report(self, terms):
        demand = max(self.demand, len(self.running))
        return ConsumerReport(self.claim, demand, self.grant.epoch, self.in_force())


def policy_of(terms, backend):
    return next(each for each in terms.policies.items() if backend in each[1].backends)
