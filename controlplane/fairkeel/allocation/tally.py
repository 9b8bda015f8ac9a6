"""Adds the fleet up into its figures."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from fractions import Fraction
from math import lcm

from fairkeel.allocation.columns import transpose
from fairkeel.allocation.demand import LaneKey, Sample
from fairkeel.allocation.figures import BudgetFigures, ClaimFigures, Figures, PolicyFigures
from fairkeel.allocation.messages import BackendReport
from fairkeel.allocation.targets import Situation, Targets


def tally(situation: Situation, targets: Targets, sample: Sample) -> Figures:
    backends = _backends(situation, targets, sample)
    consumers = {}
    claims = [(claim, backends[name]) for name, claim in situation.terms.backends.items()]
    for name, account in situation.consumers.items():
        if report := account.report:
            # A consumer does not say how much of its grant is running.
            consumers[name] = ClaimFigures(
                demand=report.demand,
                allowed=targets.consumers[name],
                running=report.use,
                granted=account.grant.units if account.grant else 0,
            )
            claims.append((report.claim, consumers[name]))

    users: dict[str, list[tuple[Fraction, ClaimFigures]]] = defaultdict(list)
    for claim, figures in claims:
        for name, cost in claim.costs.items():
            users[name].append((cost, figures))
    budgets = {
        name: BudgetFigures(
            budget.limit,
            use=_price((cost, each.running) for cost, each in users[name]),
            demand=_price((cost, each.demand) for cost, each in users[name]),
            granted=_price((cost, each.granted) for cost, each in users[name]),
        )
        for name, budget in situation.terms.budgets.items()
    }
    return Figures(backends, consumers, budgets, _policies(situation, targets, sample))


def _price(items: Iterable[tuple[Fraction, int]]) -> Fraction:
    """Adds in integers, which is many times faster."""
    terms = [(cost.as_integer_ratio(), count) for cost, count in items]
    scale = lcm(*[below for (_, below), _ in terms])
    return Fraction(sum([count * above * scale // below for (above, below), count in terms]), scale)


def _backends(situation: Situation, targets: Targets, sample: Sample) -> dict[str, ClaimFigures]:
    terms, accounts = situation.terms, situation.proxies.values()
    lanes: dict[LaneKey, dict[str, int]] = defaultdict(dict)
    for (policy, level, name), want in sorted(sample.items()):
        lanes[LaneKey(policy, level, name if name in terms.backends else None)][name] = want[0]
    demand, allowed = Counter[str](), Counter[str]()
    for key, requests in lanes.items():
        asked = sum(requests.values())
        left = min(asked, targets.allowed.get(key, asked))
        for name, count in requests.items():
            part = count and left * count // asked
            demand[name] += count
            allowed[name] += part
            left, asked = left - part, asked - count

    rows = [account.report.backends for account in accounts]
    reports = transpose(rows, terms.backends, BackendReport(0, 0))
    grants = transpose([it.grant.backends for it in accounts if it.grant], terms.backends, 0)
    figures = {
        name: ClaimFigures(
            demand[name], allowed[name], sum([each[1] for each in reports[name]]), sum(grants[name])
        )
        for name in terms.backends
    }
    for policy_terms in terms.policies.values():
        for name in sorted(policy_terms.backends.difference(figures)):
            # Proxies count running requests only for backends with budgets.
            figures[name] = ClaimFigures(demand[name], allowed[name], allowed[name], granted=0)
    return figures


def _policies(situation: Situation, targets: Targets, sample: Sample) -> dict[str, PolicyFigures]:
    demand = Counter[str]()
    for (name, _, _), want in sample.items():
        demand[name] += want.seats
    reports = [account.report.policies for account in situation.proxies.values()]
    grants = [account.grant.policies for account in situation.proxies.values() if account.grant]
    return {
        name: PolicyFigures(
            seats,
            held=sum(
                [it.held for row in reports if name in row for it in row[name].levels.values()]
            ),
            demand=demand[name],
            granted=sum([row[name].seats for row in grants if name in row]),
        )
        for name, seats in targets.seats.items()
    }
