"""Builds the flow policies."""

from fairkeel.model.config import FlowPolicy
from fairkeel.model.field import Field
from fairkeel.model.flow.capacity import check_capacity
from fairkeel.model.flow.levels import build_levels
from fairkeel.model.flow.reach import check_reach
from fairkeel.model.flow.schemas import build_catch_all, build_schemas
from fairkeel.model.names import check_name
from fairkeel.model.references import check_references


def build_policies(field: Field) -> dict[str, FlowPolicy]:
    policies = {}
    for name in sorted(field.names()):
        item = field[name]
        policies[name] = _policy(item)
        check_name(name, item, "policy")
    return policies


def check_policy_references(policies: Field, backends: Field, defaults: Field) -> None:
    users = [defaults, *(backends[name] for name in backends.names())]
    are_all_known = backends.is_given and all(user.is_readable for user in users)
    fields = [user["flowPolicy"] for user in users]
    check_references(
        [field for field in fields if field.read(str, "") or not field.is_sound],
        policies,
        kind="flow policy",
        unused="no backend uses this policy" if are_all_known else None,
    )


def _policy(field: Field) -> FlowPolicy:
    _check_seats(field)
    levels = build_levels(field["priorityLevels"])
    catch_all = build_catch_all(field)
    written = build_schemas(field, catch_all)
    policy = FlowPolicy(
        seats=field["seats"].read(int, None),
        seats_per_endpoint=field["seatsPerEndpoint"].read(int, None),
        dry_run=field["dryRun"].read(bool, FlowPolicy.dry_run),
        show_keys=field["showFlowKeys"].read(bool, FlowPolicy.show_keys),
        response_headers=field["responseHeaders"].read(bool, FlowPolicy.response_headers),
        levels=levels,
        schemas=(*(each.schema for each in written), catch_all),
    )
    check_reach(written)
    check_capacity(policy, field, written)
    return policy


def _check_seats(field: Field) -> None:
    total, each = field["seats"], field["seatsPerEndpoint"]
    if not (field.is_given and total.is_sound and each.is_sound):
        return
    if total.is_given and each.is_given:
        each.error("a policy has either seats or seatsPerEndpoint; keep one of them")
    elif not (total.is_given or each.is_given):
        total.error("a policy needs seats (over the whole fleet) or seatsPerEndpoint")
