"""A route's fields, made into filters by the code that builds a file's."""

import json
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from fairkeel.model.config import Filter
from fairkeel.model.field import Field, Finding, Report
from fairkeel.model.filters.chain import build_filters
from fairkeel.model.filters.context import Context
from fairkeel.model.schema import check_schema


class Built(NamedTuple):
    filters: tuple[Filter, ...]  # at most one
    findings: tuple[Finding, ...]  # their paths start at the field
    is_sound: bool


def build_field(name: str, value: object) -> Built:
    return _build_field(name, json.dumps(value))


# The schema takes most of the time that an Ingress costs, and many have a field in common.
@lru_cache(maxsize=512)
def _build_field(name: str, text: str) -> Built:
    route, report = {name: json.loads(text)}, Report()
    check_schema({"version": 1, "routes": [route], "backends": {}}, report)
    item = Field(route, report, ("routes", 0))
    filters = build_filters(item, (), Context())
    findings = tuple(Finding(it.severity, it.path[2:], it.message) for it in report.findings)
    return Built(filters if item.is_sound else (), findings, item.is_sound)


def joined(filters: Iterable[Filter], **fields: object) -> tuple[Filter, ...]:
    """In running order. `fields` skip the schema: all but the names in them have passed it."""
    return build_filters(Field(fields, Report()), filters, Context())
