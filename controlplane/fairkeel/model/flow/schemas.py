"""Builds a policy's flow schemas."""

from typing import NamedTuple

from fairkeel.model.config import CATCH_ALL, FlowKey, FlowSchema, Key
from fairkeel.model.field import Field, format_path
from fairkeel.model.flow.entries import build_entry
from fairkeel.model.keys import parse_plain_key
from fairkeel.model.names import check_name
from fairkeel.model.problem import quoted
from fairkeel.model.references import check_references
from fairkeel.model.regex import parse_capturing_regex

_PRECEDENCE = 1000


class Written(NamedTuple):
    """A schema, and where to report what is wrong with it."""

    schema: FlowSchema
    field: Field


def build_catch_all(policy: Field) -> FlowSchema:
    """It carries the policy's own settings, so it is also the base of every other schema."""
    return FlowSchema(fair_by=_fair_by(policy["fairBy"]), streams=policy["streams"].choice(None))


def build_schemas(policy: Field, base: FlowSchema) -> list[Written]:
    """The schemas that the policy lists, in matching order."""
    written = [Written(_schema(item, base), item) for item in policy["flowSchemas"].items()]
    _check_names(written)
    _check_levels(policy)
    return sorted(
        written,
        key=lambda it: (it.field["matchingPrecedence"].read(int, _PRECEDENCE), it.schema.name),
    )


def _schema(field: Field, base: FlowSchema) -> FlowSchema:
    match, fair_by = field["match"], field["fairBy"]
    return FlowSchema(
        name=field["name"].read(str, ""),
        level=field["priorityLevel"].read(str, base.level),
        width=field["width"].read(int, base.width),
        streams=field["streams"].choice(base.streams),
        fair_by=_fair_by(fair_by) if fair_by.is_given else base.fair_by,
        match=tuple(map(build_entry, match.items())) if match.is_given else None,
    )


def _fair_by(field: Field) -> tuple[FlowKey, ...]:
    keys = []
    for item in field.one_or_many():
        key: Key | None = (item["key"] if item.is_mapping else item).read(parse_plain_key, None)
        pattern = item["pattern"].read(parse_capturing_regex, None)
        if key is not None:
            keys.append(FlowKey(key, pattern))
    return tuple(keys)


def _check_names(written: list[Written]) -> None:
    claimed: dict[str, Field] = {}
    for schema, item in written:
        field = item["name"]
        if not field.is_given:
            continue
        first = claimed.setdefault(schema.name, item)
        if schema.name == CATCH_ALL:
            field.error(f'"{CATCH_ALL}" is the built-in last schema; choose another name')
        elif first is not item:
            field.error(f"{format_path(first.path[-2:])} is already named {quoted(schema.name)}")
        else:
            check_name(schema.name, field, "schema")


def _check_levels(policy: Field) -> None:
    levels, schemas = policy["priorityLevels"], policy["flowSchemas"]
    references = [item["priorityLevel"] for item in schemas.items()]
    for item, field in zip(schemas.items(), references, strict=True):
        if levels.names() and item.is_given and field.is_sound and not field.is_given:
            field.error(f'a policy with priorityLevels needs this; name a level, or "{CATCH_ALL}"')
    check_references(
        references,
        levels,
        kind="level",
        unused="no schema names this level, so it gets no request" if schemas.is_readable else None,
        built_in=[CATCH_ALL],
    )
