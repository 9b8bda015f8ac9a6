"""The JSON of reports and grants. Anything may stand in Redis, so what is damaged reads as None."""

import json
from collections.abc import Callable, Mapping
from functools import wraps
from typing import Any, NamedTuple, TypeVar

from fairkeel.allocation.messages import (
    BackendReport,
    ConsumerGrant,
    ConsumerReport,
    Grant,
    LevelGrant,
    LevelReport,
    PolicyGrant,
    PolicyReport,
    Report,
    Want,
)
from fairkeel.allocation.terms import Claim
from fairkeel.model.amounts import as_number, parse_positive
from fairkeel.model.decoding import read_count, read_map, read_object
from fairkeel.model.encoding import Object, encode, without_nulls

# Lua's cjson writes 14 digits.
MOST_COUNT = 10**13

_Value = TypeVar("_Value")


class Statement(NamedTuple):
    """What a consumer last said."""

    name: str
    running: int
    report: ConsumerReport


def _decoder(read: Callable[[Any], _Value]) -> Callable[[str], _Value | None]:
    @wraps(read)
    def decode(text: str) -> _Value | None:
        try:
            return read(read_object(json.loads(text)))
        except (ValueError, KeyError, RecursionError):
            return None

    return decode


@_decoder
def decode_report(fields: Any) -> Report:
    return Report(
        epoch=_count(fields["epoch"]),
        policies=read_map(fields.get("policies"), _policy_report),
        backends=read_map(fields.get("backends"), _backend_report),
    )


@_decoder
def decode_grant(fields: Any) -> Grant:
    return Grant(
        epoch=_count(fields["epoch"]),
        policies=read_map(fields.get("policies"), _policy_grant),
        backends=read_map(fields.get("backends"), _count),
    )


@_decoder
def decode_statement(fields: Any) -> Statement:
    name, priority = fields["name"], fields["priority"]
    if not isinstance(name, str) or type(priority) is not int or abs(priority) > MOST_COUNT:
        raise ValueError("not a consumer")
    claim = Claim(
        costs=read_map(fields["uses"], parse_positive),
        share=parse_positive(fields["share"]),
        minimum=_count(fields["min"]),
        maximum=_optional_count(fields.get("max")),
        priority=priority,
    )
    demand, epoch, use = (_count(fields[it]) for it in ("demand", "epoch", "use"))
    return Statement(name, _count(fields["running"]), ConsumerReport(claim, demand, epoch, use))


@_decoder
def decode_consumer_grant(fields: Any) -> ConsumerGrant:
    costs = read_map(fields["uses"], parse_positive)
    return ConsumerGrant(_count(fields["epoch"]), _count(fields["units"]), costs)


def encode_grant(grant: Grant | ConsumerGrant) -> str:
    if isinstance(grant, ConsumerGrant):
        uses = {name: as_number(cost) for name, cost in grant.costs.items()}
        return encode({"epoch": grant.epoch, "units": grant.units, "uses": uses})
    policies = {
        name: {"seats": it.seats, "levels": _levels(it.levels)}
        for name, it in grant.policies.items()
    }
    return encode({"epoch": grant.epoch, "policies": policies, "backends": dict(grant.backends)})


def encode_statement(statement: Statement) -> str:
    report, claim = statement.report, statement.report.claim
    fields = without_nulls(
        name=statement.name,
        uses={name: as_number(cost) for name, cost in claim.costs.items()},
        share=as_number(claim.share),
        min=claim.minimum,
        max=claim.maximum,
        priority=claim.priority,
        demand=report.demand,
        running=statement.running,
        epoch=report.epoch,
        use=report.use,
    )
    return encode(fields)


def _levels(levels: Mapping[str, LevelGrant]) -> Object:
    return {name: without_nulls(**level._asdict()) for name, level in levels.items()}


def _policy_report(value: object) -> PolicyReport:
    fields = read_object(value)
    return PolicyReport(
        use=_count(fields.get("use", 0)),
        capacity=_optional_count(fields.get("capacity")),
        levels=read_map(fields.get("levels"), _level_report),
    )


def _level_report(value: object) -> LevelReport:
    fields = read_object(value)
    return LevelReport(
        held=_count(fields.get("held", 0)),
        use=_optional_count(fields.get("use")),
        width=max(_count(fields.get("width", 1)), 1),
        want=read_map(fields.get("want"), _want),
    )


def _want(value: object) -> Want:
    match value:
        case [requests, seats]:
            return Want(_count(requests), _count(seats))
    raise ValueError("not a pair")


def _backend_report(value: object) -> BackendReport:
    fields = read_object(value)
    return BackendReport(_count(fields["use"]), _count(fields["running"]))


def _policy_grant(value: object) -> PolicyGrant:
    fields = read_object(value)
    return PolicyGrant(_count(fields["seats"]), read_map(fields.get("levels"), _level_grant))


def _level_grant(value: object) -> LevelGrant:
    fields = read_object(value)
    most = _optional_count(fields.get("most"))
    return LevelGrant(_count(fields["nominal"]), _count(fields["reserved"]), most)


def _count(value: object) -> int:
    return read_count(value, MOST_COUNT)


def _optional_count(value: object) -> int | None:
    return None if value is None else _count(value)
