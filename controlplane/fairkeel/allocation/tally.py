"""Adds the fleet up into its figures."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from fractions import Fraction

from fairkeel.allocation.demand import LaneKey
from fairkeel.allocation.figures import BudgetFigures, ClaimFigures, Figures, PolicyFigures
from fairkeel.allocation.messages import Want
from fairkeel.allocation.targets import Situation, Targets

Sample = Mapping[tuple[str, str, str], Want]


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

    # Requests are added up by cost first, since fractions are slow.
    counts: dict[str, dict[Fraction, list[ClaimFigures]]] = defaultdict(lambda: defaultdict(list))
    for claim, figures in claims:
        for name, cost in claim.costs.items():
            counts[name][cost].append(figures)
    budgets = {}
    for name, budget in situation.terms.budgets.items():
        use = demand = granted = Fraction()
        for cost, group in counts[name].items():
            use += cost * sum(each.running for each in group)
            demand += cost * sum(each.demand for each in group)
            granted += cost * sum(each.granted for each in group)
        budgets[name] = BudgetFigures(budget.limit, use, demand, granted)
    return Figures(backends, consumers, budgets, _policies(situation, targets, sample))


def _backends(situation: Situation, targets: Targets, sample: Sample) -> dict[str, ClaimFigures]:
    terms, accounts = situation.terms, situation.proxies.values()
    lanes: dict[LaneKey, dict[str, int]] = defaultdict(dict)
    for (policy, level, name), want in sample.items():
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

    reports = [account.report.backends for account in accounts]
    grants = [account.grant.backends for account in accounts if account.grant]
    figures = {
        name: ClaimFigures(
            demand[name],
            allowed[name],
            running=sum([report[name][1] for report in reports if name in report]),
            granted=sum([grant.get(name, 0) for grant in grants]),
        )
        for name in terms.backends
    }
    for each in terms.policies.values():
        for name in sorted(each.backends - figures.keys()):
            # Proxies count running requests only for backends with budgets.
            figures[name] = ClaimFigures(demand[name], allowed[name], allowed[name], granted=0)
    return figures


def _policies(situation: Situation, targets: Targets, sample: Sample) -> dict[str, PolicyFigures]:
    demand, held, granted = Counter[str](), Counter[str](), Counter[str]()
    for (name, _, _), want in sample.items():
        demand[name] += want.seats
    for account in situation.proxies.values():
        for name in targets.seats:
            if report := account.report.policies.get(name):
                held[name] += sum([level.held for level in report.levels.values()])
            if account.grant and name in account.grant.policies:
                granted[name] += account.grant.policies[name].seats
    return {
        name: PolicyFigures(seats, held[name], demand[name], granted[name])
        for name, seats in targets.seats.items()
    }
