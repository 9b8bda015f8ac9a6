"""What each holder may be using, as far as its reports and its grants can tell."""

from collections.abc import Mapping
from fractions import Fraction
from typing import Generic, TypeVar

from fairkeel.allocation.messages import ConsumerGrant, ConsumerReport, Grant, Report

# A proxy holds a backend's requests, the seats of (policy,), or the most of (policy, level).
# A consumer holds amounts of budgets. Backends and budgets go by their bare names.
Resource = str | tuple[str, ...]

N = TypeVar("N", int, Fraction)

MOST_UNACKNOWLEDGED = 8


class Account(Generic[N]):
    def __init__(self, now: float) -> None:
        self.beat: object = object()
        self.heard_at = now
        self.granted: Mapping[Resource, N] = {}  # by the newest grant, which may be another's
        self.is_granted = False  # the newest grant is known, and the holder will adopt it
        self.open: dict[int, Mapping[Resource, N]] = {}  # grants that may be in force, by epoch
        self._use: Mapping[Resource, N] = {}
        self._booked: Mapping[Resource, N] | None = None
        self._acknowledged: int | None = None
        self._epoch = 0
        self._is_guess = False

    @property
    def booked(self) -> Mapping[Resource, N]:
        """In use, or in a grant that may be in force."""
        if self._booked is None:
            self._booked = self._use
            for amounts in self.open.values():
                self._booked = _greatest(self._booked, amounts)
        return self._booked

    @property
    def is_lagging(self) -> bool:
        return len(self.open) > MOST_UNACKNOWLEDGED

    def hear(self, now: float, beat: object) -> None:
        if beat != self.beat:
            self.beat, self.heard_at = beat, now

    def _restore(self, epoch: int, amounts: Mapping[Resource, N]) -> None:
        self._epoch, self.granted, self.is_granted = epoch, amounts, True
        self.open[epoch], self._booked = amounts, None

    def _issue(self, amounts: Mapping[Resource, N]) -> int:
        self._is_guess = self._acknowledged is None and (self._is_guess or not self.open)
        self._restore(self._epoch + 1, amounts)
        return self._epoch

    def _acknowledge(self, epoch: int, use: Mapping[Resource, N]) -> None:
        if epoch < (self._acknowledged or 0):
            # A restart, or an old report that came late and so proves no release.
            self._use = _greatest(self._use, use)
        else:
            self._acknowledged, self._use = epoch, use
            self.open = {at: amounts for at, amounts in self.open.items() if at >= epoch}
        # An epoch chosen before any report may by chance be that of an older grant.
        if epoch > self._epoch or (self._is_guess and epoch == self._epoch):
            self._epoch, self.granted, self.is_granted = epoch, use, False
        self._is_guess, self._booked = False, None


class ProxyAccount(Account[int]):
    def __init__(self, now: float, stored: Grant | None = None) -> None:
        super().__init__(now)
        self.report = Report()
        self.grant = stored
        if stored:
            self._restore(stored.epoch, _granted(stored))

    def read(self, report: Report) -> None:
        self.report = report
        use: dict[Resource, int] = {name: each[0] for name, each in report.backends.items()}
        for name, policy in report.policies.items():
            use[name,] = policy.use
            for level_name, level in policy.levels.items():
                if level.use is not None:
                    use[name, level_name] = level.use
        self._acknowledge(report.epoch, use)

    def offer(self, draft: Grant) -> bool:
        """Makes this the next grant, under a new epoch, if it is news."""
        old = self.grant if self.is_granted else None
        is_same = old and (old.policies, old.backends) == (draft.policies, draft.backends)
        if is_same or self.is_lagging:
            return False
        self.grant = Grant(self._issue(_granted(draft)), draft.policies, draft.backends)
        return True


class ConsumerAccount(Account[Fraction]):
    def __init__(self, now: float, stored: ConsumerGrant | None = None) -> None:
        super().__init__(now)
        self.report: ConsumerReport | None = None
        self.grant = stored
        if stored:
            self._restore(stored.epoch, _priced(stored.units, stored.costs))

    def read(self, report: ConsumerReport) -> None:
        self.report = report
        self._acknowledge(report.epoch, _priced(report.use, report.claim.costs))

    def offer(self, units: int, costs: Mapping[str, Fraction]) -> bool:
        """Makes this the next grant, under a new epoch, if it is news."""
        old = self.grant if self.is_granted else None
        if (old and (old.units, old.costs) == (units, costs)) or self.is_lagging:
            return False
        self.grant = ConsumerGrant(self._issue(_priced(units, costs)), units, costs)
        return True


def _granted(grant: Grant) -> dict[Resource, int]:
    amounts: dict[Resource, int] = dict(grant.backends.items())
    for name, policy in grant.policies.items():
        amounts[name,] = policy.seats
        for level_name, level in policy.levels.items():
            # The level may get a borrowing limit while this grant is still in force.
            amounts[name, level_name] = policy.seats if level.most is None else level.most
    return amounts


def _priced(units: int, costs: Mapping[str, Fraction]) -> dict[Resource, Fraction]:
    return {budget: units * cost for budget, cost in costs.items()}


def _greatest(one: Mapping[Resource, N], other: Mapping[Resource, N]) -> Mapping[Resource, N]:
    more = {key: amount for key, amount in other.items() if amount > one.get(key, 0)}
    return {**one, **more} if more else one
