"""Warns where a policy's numbers do not fit its seats."""

from collections.abc import Sequence

from fairkeel.model.config import FlowPolicy
from fairkeel.model.field import Field
from fairkeel.model.flow.levels import are_shares_sound
from fairkeel.model.flow.schemas import Written
from fairkeel.model.problem import quoted
from fairkeel.model.seats import Limits, divide


def check_capacity(policy: FlowPolicy, field: Field, written: Sequence[Written]) -> None:
    levels = field["priorityLevels"]
    limits = {}
    # With seatsPerEndpoint, the seats are only known at run time.
    if policy.seats and field["seatsPerEndpoint"].is_sound and are_shares_sound(levels):
        limits = divide(policy.seats, policy.levels)
        reserved = sum(each.reserved for each in limits.values())
        is_known = all(levels[name]["lendablePercent"].is_sound for name in policy.levels)
        if reserved > policy.seats and is_known:
            field["seats"].warn(
                f"shares are rounded up, so the levels reserve {reserved:,} seats of "
                f"{policy.seats:,} and cannot all have theirs at once; "
                "raise seats or a lendablePercent"
            )

    for schema, item in written:
        is_known = item["priorityLevel"].is_sound and levels[schema.level]["exempt"].is_sound
        if not (is_known and levels.is_readable):
            continue
        caps = _caps(policy, schema.level, limits)
        if limits and levels.is_sound and not policy.levels[schema.level].exempt:
            left = _left_for(policy, schema.level, limits)
            caps.append((left, f"what the other levels' shares leave for {quoted(schema.level)}"))
        cap, reason = min(caps, key=lambda it: it[0], default=(schema.width, ""))
        # One seat is the least that a request can take, even on a level with none of its own.
        if schema.width > max(cap, 1):
            item["width"].warn(
                f"{schema.width:,} is more than {reason} ({cap:,}), so it will be capped"
            )


def _left_for(policy: FlowPolicy, level: str, limits: dict[str, Limits]) -> int:
    """Less than its nominal seats where rounding up has promised some twice; as in limits.lua."""
    priority = policy.levels[level].priority
    taken = sum(
        limits[name].nominal if it.priority < priority and not it.exempt else limits[name].reserved
        for name, it in policy.levels.items()
        if name != level
    )
    return max(0, (policy.seats or 0) - taken)


def _caps(policy: FlowPolicy, level: str, limits: dict[str, Limits]) -> list[tuple[int, str]]:
    nominal = limits[level].nominal if limits else None
    caps = (
        (policy.seats, "seats")
        if policy.levels[level].exempt
        else (nominal, f"the nominal seats of {quoted(level)}"),
        (policy.levels[level].max_seats_per_flow, f"the maxSeatsPerFlow of {quoted(level)}"),
        (policy.seats_per_endpoint, "seatsPerEndpoint"),
    )
    return [(cap, reason) for cap, reason in caps if cap is not None]
