"""A configuration, as the allocator sees it. No I/O."""

from dataclasses import asdict

from fairkeel.allocation.terms import Budget, Claim, Policy, Terms
from fairkeel.model.config import Config
from fairkeel.model.flow.in_use import policies_in_use


def terms_of(config: Config) -> Terms:
    return Terms(
        policies={
            name: Policy(
                seats=policy.seats,
                seats_per_endpoint=policy.seats_per_endpoint,
                levels=policy.levels,
                backends=backends,
            )
            for name, (policy, backends) in policies_in_use(config).items()
        },
        budgets={name: Budget(it.limit, it.policy) for name, it in config.budgets.items()},
        backends={
            name: Claim(backend.uses, **asdict(backend.allocation))
            for name, backend in config.backends.items()
            if backend.uses
        },
    )
