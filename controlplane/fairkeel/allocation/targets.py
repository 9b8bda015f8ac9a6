"""What the planner is given, and what it returns."""

from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction

from fairkeel.allocation.accounts import ConsumerAccount, ProxyAccount
from fairkeel.allocation.columns import Column
from fairkeel.allocation.demand import Lane, LaneKey
from fairkeel.allocation.overhang import Overhang
from fairkeel.allocation.shapes import Shape
from fairkeel.allocation.terms import Terms


@dataclass(frozen=True)
class Situation:
    terms: Terms
    lanes: Mapping[LaneKey, Lane]
    proxies: Mapping[str, ProxyAccount]
    consumers: Mapping[str, ConsumerAccount]
    proxy_overhang: Overhang[int]
    consumer_overhang: Overhang[Fraction]


@dataclass(frozen=True)
class Targets:
    """Columns follow the order of the situation's proxies."""

    seats: Mapping[str, int]  # the fleet's, by policy
    policies: Mapping[str, Shape]
    backends: Mapping[str, Column]
    consumers: Mapping[str, int]
    allowed: Mapping[LaneKey, int]  # requests, without spare
