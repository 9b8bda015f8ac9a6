"""What a review of manifests comes to."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from fairkeel.model.problem import Problem
from fairkeel.sources.kubernetes.objects import Key

Level = Literal["error", "unsupported", "differs", "warning", "flag"]
Status = Literal["invalid", "closed", "unsupported", "differs", "works"]

LEVELS: tuple[Level, ...] = ("error", "unsupported", "differs", "warning", "flag")  # worst first
STATUSES: tuple[Status, ...] = ("invalid", "closed", "unsupported", "differs", "works")
FAILING: tuple[Status, ...] = ("invalid", "closed", "unsupported")


@dataclass(frozen=True, slots=True)
class Finding:
    level: Level  # "flag": it is as before, once Fairkeel is given what `advice` says
    field: str  # an annotation, a ConfigMap's key, an argument or a field's path
    how: str
    advice: str = ""
    example: str = ""  # what is particular to this object, so that `how` can be shared


@dataclass(frozen=True, slots=True)
class Judged:
    key: Key
    source: str
    line: int
    status: Status
    findings: tuple[tuple[int, Finding], ...]  # each with its line
    works: tuple[str, ...]  # the annotations, keys or arguments that do as before


@dataclass
class Review:
    problems: list[Problem] = field(default_factory=list)  # of the input
    objects: list[Judged] = field(default_factory=list)
    general: list[Finding] = field(default_factory=list)  # what holds for every Ingress
    remarks: list[str] = field(default_factory=list)  # on what was not checked
    assumed: set[Key] = field(default_factory=set)  # not in the input, and taken to be sound

    def passes(self, *, strict: bool) -> bool:
        failing = (*FAILING, "differs") if strict else FAILING
        return not (
            any(it.severity == "error" for it in self.problems)
            or any(it.status in failing for it in self.objects)
        )


def status_of(findings: Iterable[Finding]) -> Status:
    levels = {it.level for it in findings}
    if levels & {"error", "unsupported"}:
        return "unsupported"
    return "differs" if levels & {"differs", "warning"} else "works"
