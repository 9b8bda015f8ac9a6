"""Budget policies. Each sorts the bids into tiers, and each tier gets what the earlier ones leave.

Within a tier, bids share by weighted max-min over their dominant budgets. A bid may appear in
several tiers, asking for more in each.
"""

from collections.abc import Callable, Hashable, Mapping, Sequence
from itertools import groupby
from operator import attrgetter
from typing import Any, TypeVar

from fairkeel.allocation.table import Bid

K = TypeVar("K", bound=Hashable)

Order = Callable[[Sequence[Bid[Any]]], list[list[Bid[Any]]]]


def fair(bids: Sequence[Bid[K]]) -> list[list[Bid[K]]]:
    return [list(bids)]


def priority(bids: Sequence[Bid[K]]) -> list[list[Bid[K]]]:
    number = attrgetter("priority")
    return [list(equals) for _, equals in groupby(sorted(bids, key=number), number)]


POLICIES: Mapping[str, Order] = {"fair": fair, "priority": priority}
