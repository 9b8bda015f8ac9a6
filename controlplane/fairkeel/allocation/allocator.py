"""The allocator: a state machine that is given the time, the terms and the holders' reports.

Each step notes who was heard (here), works out targets (`planner`), and moves the grants
towards them as far as is safe (`handover`).
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from fractions import Fraction

from fairkeel.allocation.accounts import ConsumerAccount, ProxyAccount
from fairkeel.allocation.demand import Demand
from fairkeel.allocation.figures import Figures
from fairkeel.allocation.handover import hand_over
from fairkeel.allocation.messages import Consumer, Fleet, Grants, Proxy
from fairkeel.allocation.overhang import Overhang
from fairkeel.allocation.planner import Planner
from fairkeel.allocation.tally import tally
from fairkeel.allocation.targets import Situation
from fairkeel.allocation.terms import Terms

SILENCE_S = 3.0
GRACE_S = 3.0
# A longer gap between readings is an outage, in which holders may have gone unheard too.
LONGEST_GAP_S = 1.0


@dataclass(frozen=True)
class Outcome:
    # All that Redis should hold: write each whose epoch is not the stored one, and delete the
    # rest. So a failed write needs no report back. A holder that leaves this has lost its grant.
    grants: Grants
    figures: Figures
    in_grace: bool  # a holder with no grant yet keeps what it has, and waits


class Allocator:
    def __init__(self, stored: Grants, *, alone: bool = False) -> None:
        """Make one at each start or takeover, from the grants found in Redis.

        `alone` promises that nobody holds a grant but those, so that no grace is needed.
        """
        self._clock = 0.0  # runs only while Redis is readable
        self._read_at: float | None = None
        self._was_readable = False
        self._grace_s = self._grace_until = 0.0 if alone else GRACE_S
        self._proxies = {key: ProxyAccount(0, each) for key, each in stored.proxies.items()}
        self._consumers = {key: ConsumerAccount(0, each) for key, each in stored.consumers.items()}
        # The last beats of holders that lost their grants, while Redis still shows them.
        self._lost_proxies: dict[str, object] = {}
        self._lost_consumers: dict[str, object] = {}
        self._terms = Terms()
        self._demand = Demand()
        self._planner = Planner()
        self._proxy_overhang = Overhang[int]()
        self._consumer_overhang = Overhang[Fraction]()
        self._is_settled = False
        self._outcome = Outcome(stored, Figures(), in_grace=not alone)

    def emptied(self) -> None:
        """Redis has lost its data, so the grace starts again."""
        self._grace_until = self._clock + self._grace_s
        self._is_settled = self._was_readable = False
        self._excuse_silence()

    def release(self, consumer: str) -> None:
        """Frees at once the grant of a consumer that has ended its work and left the fleet."""
        if account := self._consumers.pop(consumer, None):
            self._lost_consumers[consumer] = account.beat
            self._is_settled = False

    def step(self, now: float, terms: Terms, fleet: Fleet | None) -> Outcome:
        """Due about every 100 ms. `now` is monotonic; `fleet` is None if Redis was unreadable."""
        if fleet is None:
            self._was_readable = False
            return replace(self._outcome, grants=self._grants(), in_grace=self._in_grace())
        elapsed = self._advance(now)
        self._hear_proxies(fleet.proxies)
        self._hear_consumers(fleet.consumers)
        if terms != self._terms:
            if terms.backends.keys() != self._terms.backends.keys():
                self._demand = Demand()
            self._terms, self._is_settled = terms, False
        if not self._is_settled:
            self._allocate(elapsed)
        return self._outcome

    def _advance(self, now: float) -> float:
        gap = 0.0 if self._read_at is None else max(0.0, now - self._read_at)
        elapsed = min(gap, LONGEST_GAP_S) if self._was_readable else 0.0
        self._clock += elapsed
        if gap > LONGEST_GAP_S and not self._was_readable:
            self._excuse_silence()
        self._read_at, self._was_readable = now, True
        return elapsed

    def _excuse_silence(self) -> None:
        for proxy in self._proxies.values():
            proxy.heard_at = self._clock
        for consumer in self._consumers.values():
            consumer.heard_at = self._clock

    def _hear_proxies(self, heard: Mapping[str, Proxy]) -> None:
        self._lost_proxies = _still_silent(self._lost_proxies, heard)
        for key, (beat, report) in heard.items():
            if key in self._lost_proxies:
                continue
            if key not in self._proxies:
                self._proxies[key], self._is_settled = ProxyAccount(self._clock), False
                self._demand = Demand()
            account = self._proxies[key]
            account.hear(self._clock, beat)
            if report and report is not account.report:
                account.read(report)
                self._is_settled = False
        for key in self._overdue(self._proxies):
            self._lost_proxies[key] = self._proxies.pop(key).beat
            self._demand = Demand()
            self._is_settled = False

    def _hear_consumers(self, heard: Mapping[str, Consumer]) -> None:
        self._lost_consumers = _still_silent(self._lost_consumers, heard)
        for key, (beat, report) in heard.items():
            if key in self._lost_consumers:
                continue
            if key not in self._consumers:
                self._consumers[key] = ConsumerAccount(self._clock)
            account = self._consumers[key]
            account.hear(self._clock, beat)
            if report != account.report:
                account.read(report)
                self._is_settled = False
        for key in self._overdue(self._consumers):
            self.release(key)

    def _overdue(self, accounts: Mapping[str, ProxyAccount | ConsumerAccount]) -> list[str]:
        return [key for key, each in accounts.items() if self._clock >= each.heard_at + SILENCE_S]

    def _in_grace(self) -> bool:
        return self._clock < self._grace_until

    def _allocate(self, elapsed: float) -> None:
        proxies, consumers = dict(sorted(self._proxies.items())), self._consumers
        reports = [account.report for account in proxies.values()]
        lanes, sample = self._demand.read(self._clock, reports, self._terms.backends)
        self._proxy_overhang.measure(self._clock, proxies)
        self._consumer_overhang.measure(self._clock, consumers)
        situation = Situation(
            self._terms,
            lanes,
            proxies,
            consumers,
            self._proxy_overhang,
            self._consumer_overhang,
        )
        targets = self._planner.plan(situation)
        # An unheard holder may have anything, so in the grace no grant grows. None shrinks
        # either, since nobody could be given what it frees.
        if not self._in_grace():
            has_changed = hand_over(situation, targets)
            self._planner.pass_time(elapsed)
            self._is_settled = not (
                has_changed
                or lanes
                or any(each.report and each.report.demand for each in consumers.values())
                or self._proxy_overhang
                or self._consumer_overhang
            )
        figures = tally(situation, targets, sample)
        self._outcome = Outcome(self._grants(), figures, self._in_grace())

    def _grants(self) -> Grants:
        return Grants(
            {key: each.grant for key, each in self._proxies.items() if each.grant},
            {key: each.grant for key, each in self._consumers.items() if each.grant},
        )


def _still_silent(
    lost: Mapping[str, object], heard: Mapping[str, Proxy | Consumer]
) -> dict[str, object]:
    return {key: beat for key, beat in lost.items() if key in heard and heard[key].beat == beat}
