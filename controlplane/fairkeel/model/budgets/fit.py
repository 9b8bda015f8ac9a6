"""Finds what a budget's limit can never hold."""

from collections import defaultdict
from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple

from fairkeel.model.amounts import as_number
from fairkeel.model.config import Config
from fairkeel.model.problem import quoted


class Misfit(NamedTuple):
    budget: str
    backend: str | None  # None: it is the backends' minimums together
    needed: Fraction
    limit: Fraction

    def __str__(self) -> str:
        needed, limit = as_number(self.needed), as_number(self.limit)
        beyond = f"{needed} of {quoted(self.budget)}, whose limit is {limit}"
        if self.backend is None:
            return f"the backends' minimums together need {beyond}"
        return f"a request to {quoted(self.backend)} costs {beyond}, so none can start"


def misfits(config: Config) -> Iterator[Misfit]:
    minimums: defaultdict[str, Fraction] = defaultdict(Fraction)
    for name, backend in config.backends.items():
        for budget in sorted(backend.uses.keys() & config.budgets.keys()):
            cost, limit = backend.uses[budget], config.budgets[budget].limit
            if cost > limit:
                yield Misfit(budget, name, cost, limit)
            else:
                minimums[budget] += cost * backend.allocation.minimum
    for budget, needed in sorted(minimums.items()):
        if needed > config.budgets[budget].limit:
            yield Misfit(budget, None, needed, config.budgets[budget].limit)
