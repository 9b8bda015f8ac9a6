"""Which policy each backend's requests wait under."""

from collections import defaultdict
from typing import NamedTuple

from fairkeel.model.config import CATCH_ALL, Config, FlowPolicy, FlowSchema, Level
from fairkeel.model.flow.levels import CATCH_ALL_SHARES

# For a backend with budgets and no policy: a queue, with no limit on seats.
_IMPLICIT = FlowPolicy(levels={CATCH_ALL: Level(shares=CATCH_ALL_SHARES)}, schemas=(FlowSchema(),))


class InUse(NamedTuple):
    policy: FlowPolicy
    backends: frozenset[str]


def policies_in_use(config: Config) -> dict[str, InUse]:
    users = defaultdict(set)
    for name, backend in config.backends.items():
        if backend.flow_policy or backend.uses:
            # No configured name has a slash.
            users[backend.flow_policy or f"uses/{name}"].add(name)
    return {
        name: InUse(config.flow_policies.get(name, _IMPLICIT), frozenset(backends))
        for name, backends in users.items()
    }


def limits_of(config: Config) -> object:
    """Equal for configurations that limit requests alike, and quick to compare."""
    users = {
        name: (it.flow_policy, it.uses, it.allocation)
        for name, it in config.backends.items()
        if it.flow_policy or it.uses
    }
    return users, config.flow_policies, config.budgets
