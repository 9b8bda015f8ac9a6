"""What holders and the allocator say to each other. Every count is a whole number, zero or more.

The allocator skips work for a report that is the same object as last time, so keep the parsed
report for as long as its text stays the same.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from typing import NamedTuple

from fairkeel.allocation.terms import Claim


class Want(NamedTuple):
    """Running, waiting and just refused."""

    requests: int
    seats: int


class BackendReport(NamedTuple):
    use: int  # the greater of granted and running
    running: int


@dataclass(frozen=True)
class LevelReport:
    held: int = 0
    use: int | None = None  # with a borrowing limit: the greater of the granted most and held
    width: int = 1  # of the widest waiter
    want: Mapping[str, Want] = field(default_factory=dict)  # by backend


@dataclass(frozen=True)
class PolicyReport:
    use: int = 0  # the greater of granted seats and those that limited requests hold
    capacity: int | None = None  # with seatsPerEndpoint: the fleet's seats, in this proxy's view
    levels: Mapping[str, LevelReport] = field(default_factory=dict)


@dataclass(frozen=True)
class Report:
    epoch: int = 0  # of the grant in force; 0 for none
    policies: Mapping[str, PolicyReport] = field(default_factory=dict)
    backends: Mapping[str, BackendReport] = field(default_factory=dict)


@dataclass(frozen=True)
class ConsumerReport:
    claim: Claim
    demand: int  # units, those in use included
    epoch: int = 0
    use: int = 0  # the greater of granted and running


class LevelGrant(NamedTuple):
    nominal: int
    reserved: int
    most: int | None  # None without a borrowing limit


@dataclass(frozen=True)
class PolicyGrant:
    seats: int
    levels: Mapping[str, LevelGrant]


@dataclass(frozen=True)
class Grant:
    epoch: int
    policies: Mapping[str, PolicyGrant] = field(default_factory=dict)
    backends: Mapping[str, int] = field(default_factory=dict)  # requests; a missing one has none


@dataclass(frozen=True)
class ConsumerGrant:
    """Fewer units than are running means "start no more"; those stay counted until they end."""

    epoch: int
    units: int
    costs: Mapping[str, Fraction]  # of one unit; stored, so that a successor can count the grant


class Proxy(NamedTuple):
    beat: object  # any value that changes whenever the holder is heard
    report: Report | None  # None: its last report stands


class Consumer(NamedTuple):
    beat: object
    report: ConsumerReport


@dataclass(frozen=True)
class Fleet:
    """One reading of Redis. A holder that is missing is silent."""

    proxies: Mapping[str, Proxy] = field(default_factory=dict)
    consumers: Mapping[str, Consumer] = field(default_factory=dict)


@dataclass(frozen=True)
class Grants:
    proxies: Mapping[str, Grant] = field(default_factory=dict)
    consumers: Mapping[str, ConsumerGrant] = field(default_factory=dict)
