"""Backend settings from annotations and the cluster's defaults, built as a file's would be."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from fairkeel.model.backends import build_backends
from fairkeel.model.config import Backend
from fairkeel.model.field import Field, Report, format_path
from fairkeel.model.problem import Problem
from fairkeel.model.schema import check_schema
from fairkeel.sources.kubernetes.annotations import annotation_at, read_annotations
from fairkeel.sources.kubernetes.names import name_of
from fairkeel.sources.kubernetes.notes import Note, has_error
from fairkeel.sources.kubernetes.objects import Key
from fairkeel.sources.yaml_tree import read_tree

_NO_DEFAULT = {
    "pathType": "every path of an Ingress has its own type",
    "flowPolicy": "a FlowPolicy belongs to a namespace; annotate each Ingress",
}


@dataclass(frozen=True, slots=True)
class Settings:
    backend: Backend  # with no endpoints
    has_protocol: bool  # of its own, which then overrules a port's appProtocol
    policy: Key | None
    budgets: tuple[Key, ...]

    @property
    def limits(self) -> tuple[Key, ...]:
        return (self.policy, *self.budgets) if self.policy else self.budgets


@dataclass(frozen=True, slots=True)
class Annotated:
    settings: Settings | None  # None after an error
    notes: tuple[Note, ...]
    is_protected: bool
    is_canary: bool


class SettingsReader:
    def __init__(self, defaults: Mapping[str, Any]) -> None:
        self._defaults = dict(defaults)
        # The schema takes most of the time that an Ingress costs, and many are annotated alike.
        self._cached = lru_cache(maxsize=512)(self._read)

    def read(self, namespace: str, annotations: Mapping[str, str]) -> Annotated:
        annotated = self._cached(frozenset(annotations.items()))
        settings = annotated.settings
        if not (settings and settings.policy):
            return annotated
        policy = settings.policy._replace(namespace=namespace)
        backend = replace(settings.backend, flow_policy=name_of(namespace, policy.name))
        return replace(annotated, settings=replace(settings, backend=backend, policy=policy))

    def _read(self, items: frozenset[tuple[str, str]]) -> Annotated:
        annotations = dict(items)
        reading, report = read_annotations(annotations), Report()
        backend = _build(reading.backend, self._defaults, report)
        notes = reading.notes + [
            Note(
                it.severity,
                "InvalidAnnotation",
                annotation_at(it.path[2:], annotations),
                it.message,
            )
            for it in report.findings
            if it.path[0] == "backends"
        ]
        if (
            "allocation" in reading.backend
            and "uses" not in reading.backend
            and not has_error(notes)
        ):
            field = annotation_at(("allocation",), annotations)
            notes.append(Note("error", "InvalidAnnotation", field, 'needs "fairkeel.io/uses"'))
        settings = Settings(
            backend=replace(backend, uses={name_of(k): cost for k, cost in backend.uses.items()}),
            has_protocol="protocol" in reading.backend,
            policy=Key("FlowPolicy", "", backend.flow_policy) if backend.flow_policy else None,
            budgets=tuple(Key("Budget", "", name) for name in backend.uses),
        )
        usable = None if has_error(notes) else settings
        return Annotated(usable, tuple(notes), reading.is_protected, reading.is_canary)


def parse_defaults(text: str, source: str) -> tuple[dict[str, Any] | None, list[Problem]]:
    """A file with a `defaults` section, or with only its fields. None if it has an error."""
    tree, problems = read_tree(text, source)
    if tree is None:
        return None, problems
    if isinstance(tree.value, dict) and tree.value.keys() - {"version"} == {"defaults"}:
        tree = tree.children["defaults"][1]
    report = Report()
    for name, why in _NO_DEFAULT.items():
        if (field := Field(tree.value, report, ("defaults",))[name]).is_given:
            field.error(f"cannot be a default with --kubernetes: {why}")
    _build({}, tree.value, report)
    for finding in report.findings:
        path = finding.path[1 if finding.path[0] == "defaults" else 2 :]
        line, place = tree.line_of(path), format_path(path)
        problems.append(Problem(finding.severity, source, line, place, finding.message))
    return (None if any(it.severity == "error" for it in problems) else tree.value), problems


def _build(fields: Mapping[str, Any], defaults: object, report: Report) -> Backend:
    backends = {"it": {"endpoints": [], **fields}}
    document = {"version": 1, "defaults": defaults, "routes": [], "backends": backends}
    check_schema(document, report)
    root = Field(document, report)
    return build_backends(root["backends"], root["defaults"])["it"]
