"""Who wants, uses and holds what of the budgets, as `GET /v1/budgets` shows it. No I/O."""

from collections import Counter, defaultdict
from collections.abc import Mapping

from fairkeel.allocation.figures import BudgetFigures, ClaimFigures, Figures
from fairkeel.allocation.messages import Fleet, Grant, Report
from fairkeel.allocation.terms import Claim
from fairkeel.model.amounts import as_number
from fairkeel.model.config import Budget, Config
from fairkeel.model.encoding import Object
from fairkeel.reconcile.terms import terms_of
from fairkeel.store.grants import Reading
from fairkeel.store.reports import Reports


def describe_budgets(
    config: Config, figures: Figures | None, reading: Reading, names: Mapping[str, str]
) -> Object:
    """`names` has the proxies' names, by id."""
    reports, totals = Reports(quiet=True), figures or Figures()
    by_proxy = _by_proxy(reports.parse(reading.texts), reading.grants().proxies, names)
    return {
        "allocating": figures is not None,
        "budgets": {
            name: _budget(budget, totals.budgets.get(name))
            for name, budget in sorted(config.budgets.items())
        },
        "backends": {
            name: _claim(claim, totals.backends.get(name)) | {"proxies": by_proxy[name]}
            for name, claim in sorted(terms_of(config).backends.items())
        },
        "consumers": [
            {"id": id, "name": it.name} | _claim(it.report.claim, totals.consumers.get(id))
            for id, it in sorted(reports.statements.items(), key=lambda it: (it[1].name, it[0]))
        ],
    }


def _budget(budget: Budget, figures: BudgetFigures | None) -> Object:
    return {
        "policy": budget.policy,
        "limit": as_number(budget.limit),
        "use": as_number(figures.use) if figures else None,
        "demand": as_number(figures.demand) if figures else None,
        "granted": as_number(figures.granted) if figures else None,
    }


def _claim(claim: Claim, figures: ClaimFigures | None) -> Object:
    return {
        "uses": {name: as_number(cost) for name, cost in sorted(claim.costs.items())},
        "share": as_number(claim.share),
        "min": claim.minimum,
        "max": claim.maximum,
        "priority": claim.priority,
        "running": figures.running if figures else None,
        "demand": figures.demand if figures else None,
        "allowed": figures.allowed if figures else None,
        "granted": figures.granted if figures else None,
    }


def _by_proxy(
    fleet: Fleet, grants: Mapping[str, Grant], names: Mapping[str, str]
) -> defaultdict[str, dict[str, Object]]:
    """By backend, and then by the proxy's name. A silent proxy is there while it has a grant."""
    rows: defaultdict[str, dict[str, Object]] = defaultdict(dict)
    for id in sorted({*fleet.proxies, *grants}, key=lambda id: names.get(id, id)):
        report = (fleet.proxies[id].report if id in fleet.proxies else None) or Report()
        granted = grants[id].backends if id in grants else {}
        demand = _demand(report)
        for backend in {*report.backends, *granted}:
            rows[backend][names.get(id, id)] = {
                "running": report.backends[backend].running if backend in report.backends else 0,
                "demand": demand[backend],
                "granted": granted.get(backend, 0),
            }
    return rows


def _demand(report: Report) -> Counter[str]:
    demand: Counter[str] = Counter()
    for policy in report.policies.values():
        for level in policy.levels.values():
            demand.update({backend: want.requests for backend, want in level.want.items()})
    return demand
