"""Backend settings from annotations and the cluster's defaults, built as a file's would be."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from fairkeel.model.backends import build_backends
from fairkeel.model.config import Backend
from fairkeel.model.field import Field, FieldPath, Report, format_path
from fairkeel.model.filters.chain import build_filters
from fairkeel.model.filters.context import Context
from fairkeel.model.problem import Problem
from fairkeel.model.schema import check_schema
from fairkeel.sources.kubernetes.annotations import OURS, Reading, annotation_at
from fairkeel.sources.kubernetes.names import name_of
from fairkeel.sources.kubernetes.notes import Note, has_error
from fairkeel.sources.kubernetes.objects import Key
from fairkeel.sources.yaml_tree import read_tree

_NO_DEFAULT = {
    "pathType": "every path of an Ingress has its own type",
    "flowPolicy": "a FlowPolicy belongs to a namespace; annotate each Ingress",
}
_BALANCING = {"algorithm", "hashBy", "loadBound"}


@dataclass(frozen=True, slots=True)
class Settings:
    backend: Backend  # with no endpoints
    has_protocol: bool  # of its own, which then overrules a port's appProtocol
    policy: Key | None
    budgets: tuple[Key, ...]
    uses_cluster_ip: bool

    @property
    def limits(self) -> tuple[Key, ...]:
        return (self.policy, *self.budgets) if self.policy else self.budgets

    def within(self, namespace: str) -> "Settings":
        if not self.policy:
            return self
        backend = replace(self.backend, flow_policy=name_of(namespace, self.policy.name))
        return replace(self, backend=backend, policy=self.policy._replace(namespace=namespace))

    def balanced_as(self, other: "Settings") -> "Settings":
        its = other.backend
        backend = replace(
            self.backend, algorithm=its.algorithm, hash_by=its.hash_by, load_bound=its.load_bound
        )
        return replace(self, backend=backend)


def origin_of(reading: Reading, *path: str | int) -> str:
    """The annotation or ConfigMap key behind a field, else one behind the group that it is in."""
    for length in range(len(path), min(1, len(path) - 1), -1):
        for known, origin in reading.origins.items():
            if known[:length] == path[:length]:
                return origin
    return ""


def read_settings(
    reading: Reading, annotations: Mapping[str, str], defaults: Mapping[str, Any]
) -> tuple[Settings | None, list[Note]]:
    """None after an error. As in ingress-nginx, a bad value of its own gives way to the default."""

    def origin(path: FieldPath) -> str:
        return origin_of(reading, "backend", *path) or annotation_at(path, annotations)

    (backend, report), notes = _built(json.dumps([reading.backend, defaults])), []
    for it in (it for it in report.findings if it.path[0] == "backends"):
        field = origin(it.path[2:])
        severity = it.severity if field.startswith(OURS) else "warning"
        notes.append(Note(severity, "InvalidAnnotation", field, it.message))
    if "allocation" in reading.backend and "uses" not in reading.backend and not has_error(notes):
        field = origin(("allocation",))
        notes.append(Note("error", "InvalidAnnotation", field, 'needs "fairkeel.io/uses"'))
    if has_error(notes) or has_error(reading.notes):
        return None, notes
    settings = Settings(
        backend=replace(backend, uses={name_of(k): cost for k, cost in backend.uses.items()}),
        has_protocol="protocol" in reading.backend,
        policy=Key("FlowPolicy", "", backend.flow_policy) if backend.flow_policy else None,
        budgets=tuple(Key("Budget", "", name) for name in backend.uses),
        uses_cluster_ip=reading.service_upstream,
    )
    if any(("backends", "it", name) in report.flawed for name in _BALANCING):
        plain = _build({}, defaults, Report())
        settings = settings.balanced_as(replace(settings, backend=plain))
    return settings, notes


def parse_defaults(text: str, source: str) -> tuple[dict[str, Any] | None, list[Problem]]:
    """A file with a `defaults` section, or with only its fields. None if it has an error."""
    tree, problems = read_tree(text, source)
    if tree is None:
        return None, problems
    if isinstance(tree.value, dict) and tree.value.keys() - {"version"} == {"defaults"}:
        tree = tree.children["defaults"][1]
    report, context = Report(), Context()
    for name, why in _NO_DEFAULT.items():
        if (field := Field(tree.value, report, ("defaults",))[name]).is_given:
            field.error(f"cannot be a default with --kubernetes: {why}")
    _build({}, tree.value, report)
    build_filters(Field(tree.value, report, ("defaults",)), (), context)
    for field in context.references:
        field.error("cannot be named with --kubernetes; see --default-backend-service")
    for finding in report.findings:
        path = finding.path[1 if finding.path[0] == "defaults" else 2 :]
        line, place = tree.line_of(path), format_path(path)
        problems.append(Problem(finding.severity, source, line, place, finding.message))
    return (None if any(it.severity == "error" for it in problems) else tree.value), problems


@lru_cache(maxsize=512)  # Ingresses that differ in their filters often agree here.
def _built(text: str) -> tuple[Backend, Report]:
    (fields, defaults), report = json.loads(text), Report()
    return _build(fields, defaults, report), report


def _build(fields: Mapping[str, Any], defaults: object, report: Report) -> Backend:
    backends = {"it": {"endpoints": [], **fields}}
    document = {"version": 1, "defaults": defaults, "routes": [], "backends": backends}
    check_schema(document, report)
    root = Field(document, report)
    return build_backends(root["backends"], root["defaults"])["it"]
