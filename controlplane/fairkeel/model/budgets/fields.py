"""Builds the budgets, and the backends' parts in them."""

from fractions import Fraction

from fairkeel.model.amounts import parse_limit, parse_positive
from fairkeel.model.budgets.fit import misfits
from fairkeel.model.config import Allocation, Budget, Config
from fairkeel.model.field import Field
from fairkeel.model.names import check_name
from fairkeel.model.problem import quoted
from fairkeel.model.references import check_references


def build_budgets(field: Field) -> dict[str, Budget]:
    """Leaves out those whose limit is unknown, so that nothing is measured against a guess."""
    budgets = {}
    for name in sorted(field.names()):
        item = field[name]
        limit = item["limit"].read(parse_limit, None)
        if limit is not None:
            budgets[name] = Budget(limit, item["policy"].choice(Budget.policy))
        check_name(name, item, "budget")
    return budgets


def build_uses(field: Field) -> dict[str, Fraction]:
    costs = {name: field[name].read(parse_positive, None) for name in sorted(field.names())}
    return {name: cost for name, cost in costs.items() if cost is not None}


def build_allocation(field: Field) -> Allocation:
    least, most = field["min"].read(int, Allocation.minimum), field["max"].read(int, None)
    if most is not None and least > most:
        field["min"].error(f"{least:,} is more than max ({most:,})")
        least = Allocation.minimum
    return Allocation(
        share=field["share"].read(parse_positive, Allocation.share),
        minimum=least,
        maximum=most,
        priority=field["priority"].read(int, Allocation.priority),
    )


def check_budgets(config: Config, root: Field) -> None:
    budgets, backends = root["budgets"], root["backends"]
    for name in config.backends:
        _check_backend(config, name, backends[name])
    for misfit in misfits(config):
        if misfit.backend is None:
            budgets[misfit.budget]["limit"].error(f"{misfit}; raise it, or lower a min")
        else:
            cost = backends[misfit.backend]["uses"][misfit.budget]
            cost.error(f"{misfit}; lower the cost, or raise the limit")

    users = [backends[name] for name in backends.names()]
    are_all_known = backends.is_given and all(
        user.is_readable and user["uses"].is_readable for user in users
    )
    check_references(
        [user["uses"].key(name) for user in users for name in user["uses"].names()],
        budgets,
        kind="budget",
        unused="no backend uses this budget; only consumers can" if are_all_known else None,
    )


def _check_backend(config: Config, name: str, field: Field) -> None:
    backend, uses, allocation = config.backends[name], field["uses"], field["allocation"]
    if allocation.is_given and uses.is_readable and not uses.names():
        allocation.error('this has no effect without "uses"')

    policy = config.flow_policies.get(backend.flow_policy or "")
    if backend.uses and policy and policy.dry_run:
        uses.error(
            f"the flow policy {quoted(backend.flow_policy or '')} is a dry run, which holds back "
            "no request, so the budget would not be enforced; remove this, or dryRun"
        )

    used = [config.budgets.get(budget) for budget in backend.uses]
    are_all_fair = bool(used) and all(it and it.policy == "fair" for it in used)
    if allocation["priority"].is_given and are_all_fair and uses.is_sound:
        allocation["priority"].warn('this has no effect unless a budget has "policy: priority"')
