"""What would become of a set of manifests, were Fairkeel to take over from ingress-nginx."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from operator import itemgetter
from typing import TypeVar

from fairkeel.model.problem import Problem, quoted
from fairkeel.sources.kubernetes.annotations import NGINX, Verdict, describe, describe_setting
from fairkeel.sources.kubernetes.kinds import KINDS
from fairkeel.sources.kubernetes.notes import Note
from fairkeel.sources.kubernetes.objects import Ingress, IngressClass, Key, Object
from fairkeel.sources.kubernetes.options import Options
from fairkeel.sources.manifests.classes import select
from fairkeel.sources.manifests.controller import (
    Controller,
    controllers_in,
    judge_argument,
    usual_configmaps,
)
from fairkeel.sources.manifests.differences import GENERAL, differences
from fairkeel.sources.manifests.findings import (
    LEVELS,
    Finding,
    Judged,
    Review,
    status_of,
)
from fairkeel.sources.manifests.inventory import Found, Inventory
from fairkeel.sources.manifests.rehearsal import Rehearsal

_O = TypeVar("_O", bound=Object)

_NO_CLASS = Finding(
    "warning",
    "spec.ingressClassName",
    "it names no class, so it is served only if a class that Fairkeel serves is the default",
    "name the class, or mark its IngressClass as the default",
)


def review_manifests(
    files: Mapping[str, bytes],
    *,
    classes: Sequence[str] = (),
    configmap: Key | None = None,
    namespace: str = "default",
) -> Review:
    inventory = Inventory(namespace)
    for source, content in files.items():
        inventory.add(source, content)
    reviewer = _Reviewer(inventory, configmap)
    review = reviewer.review(classes)
    order = {source: index for index, source in enumerate(files)}
    review.problems += sorted(inventory.problems, key=lambda it: (order[it.source], it.line or 0))
    return review


class _Reviewer:
    def __init__(self, inventory: Inventory, configmap: Key | None) -> None:
        self._inventory = inventory
        self._configmap = configmap
        self._controllers = list(controllers_in(inventory))
        self._usual = usual_configmaps(inventory)
        self._classes = self._read(IngressClass)
        self._review = Review()
        self._judged: dict[Key, Judged] = {}

    def review(self, chosen: Sequence[str]) -> Review:
        review, ingresses = self._review, self._read(Ingress)
        selection = select(ingresses, self._classes, self._controllers, chosen)
        for group in selection.groups:
            self._review_group(group, is_alone=len(selection.groups) == 1 and not chosen)
        for key, found in self._inventory.found.items():
            if not found.is_readable:
                self._judged[key] = Judged(
                    key, found.source, found.manifest.line, "invalid", (), ()
                )
        review.objects = [self._judged[key] for key in sorted(self._judged)]

        skipped = ", ".join(
            f"{count:,} of {quoted(name) if name else 'no class'}"
            for name, count in selection.skipped.items()
        )
        if any(selection.groups):
            review.general = list(GENERAL)
        elif chosen:
            message = f"no Ingress has this class{f'; there are {skipped}' if skipped else ''}"
            review.problems.append(Problem("error", "--ingress-class", None, "", message))
        if skipped:
            why = (
                "" if chosen else ", as they seem to be another controller's (see --ingress-class)"
            )
            review.remarks.append(f"Ingresses that were not checked{why}: {skipped}.")
        review.remarks = list(dict.fromkeys(review.remarks))
        review.problems = list(dict.fromkeys(review.problems))
        return review

    def _read(self, kind: type[_O]) -> list[_O]:
        name = kind.__name__
        objects = (KINDS[name].read(it.manifest) for it in self._inventory.each(name))
        return [it for it in objects if isinstance(it, kind)]

    def _review_group(self, group: Sequence[Ingress], *, is_alone: bool) -> None:
        default = next((it.key.name for it in self._classes if it.is_default), None)
        names = {it.class_name or default for it in group}
        owners = {it.controller for it in self._classes if it.key.name in names}
        controllers = [it for it in self._controllers if it.serves(names, owners)]
        controllers = controllers or (self._controllers if is_alone else [])
        for controller in controllers:
            self._judge_controller(controller)
        spares = (it.reference("Service", "default-backend-service") for it in controllers)
        configmap = self._configmap_of(controllers, has_ingresses=bool(group))
        options = Options(configmap=configmap, default_backend_service=next(spares, None))

        rehearsal = Rehearsal(group, self._inventory, options)
        self._review.assumed |= rehearsal.assumed
        found = differences(rehearsal)
        for it in group:
            own = found.get(it.key, []) + [_NO_CLASS] * (not (it.class_name or default))
            has_pages = (
                options.default_backend_service or rehearsal.readings[it.key].default_backend
            )
            verdict_of = _describe_with_pages if has_pages else describe
            self._judge(it.key, it.annotations, verdict_of, rehearsal.notes(it.key), own)
        if configmap:
            data = self._inventory.found[configmap].manifest.get("data", {})
            self._judge(configmap, data, describe_setting, rehearsal.notes(configmap), [])
        for limit in (*self._inventory.each("FlowPolicy"), *self._inventory.each("Budget")):
            self._judge(limit.key, {}, describe, rehearsal.notes(limit.key), [])

    def _configmap_of(
        self, controllers: Sequence[Controller], *, has_ingresses: bool
    ) -> Key | None:
        named = [key for it in controllers if (key := it.reference("ConfigMap", "configmap"))]
        others = {it.reference("ConfigMap", "configmap") for it in self._controllers}
        usual = [key for key in self._usual if key not in others]
        keys = [self._configmap] if self._configmap else list(dict.fromkeys(named or usual))
        message = ""
        if len(keys) > 1:
            message = f"is needed, as the controller's may be {' or '.join(map(str, keys))}"
        elif keys and keys[0] in self._inventory.found:
            return keys[0] if self._inventory.get(keys[0]) else None
        elif self._configmap:
            message = f"{self._configmap} is not in the input"
        if message:
            self._review.problems.append(Problem("error", "--configmap", None, "", message))
        elif has_ingresses:
            which = f"The controller's {keys[0] if keys else 'ConfigMap'}"
            self._review.remarks.append(
                f"{which} is not in the input, so its settings, such as a global allow list, were "
                "not seen. Add it; if its name is unusual, give that with --configmap."
            )
        return None

    def _judge_controller(self, controller: Controller) -> None:
        findings, works = [], []
        for name in controller.arguments:
            if finding := judge_argument(name, controller, self._inventory):
                findings.append(finding)
            else:
                works.append(f"--{name}")
        self._record(controller.found, findings, works)

    def _judge(
        self,
        key: Key,
        texts: Mapping[str, str],
        verdict_of: Callable[[str, str], Verdict],
        notes: Sequence[Note],
        findings: list[Finding],
    ) -> None:
        """`texts` are its annotations or settings. The table explains them, and `notes` decide."""
        # These say more than the table, which sees one value at a time.
        overruled = {it.field for it in notes if it.reason.startswith(("Ignored", "Invalid"))}
        verdicts = {k: verdict_of(k, text) for k, text in texts.items() if k not in overruled}
        findings += (
            Finding(it.support, name, it.how, it.advice)
            for name, it in verdicts.items()
            if it.support != "same"
        )
        findings += list(_findings_of(notes, findings, verdicts))
        is_closed = any(it.reason == "Closed" and it.severity == "error" for it in notes)
        mentioned = {it.field for it in findings}
        works = [name for name in texts if name not in mentioned]
        self._record(self._inventory.found[key], findings, works, is_closed=is_closed)

    def _record(
        self,
        found: Found,
        findings: Sequence[Finding],
        works: Iterable[str],
        *,
        is_closed: bool = False,
    ) -> None:
        placed = [(found.line_of(it.field), it) for it in dict.fromkeys(findings)]
        placed.sort(key=itemgetter(0))
        placed.sort(key=lambda it: LEVELS.index(it[1].level))
        status = "closed" if is_closed else status_of(findings)
        self._judged[found.key] = Judged(
            found.key,
            found.source,
            found.manifest.line,
            "invalid" if found.is_refused else status,
            tuple(placed),
            tuple(sorted(works)),
        )


def _describe_with_pages(name: str, value: str) -> Verdict:
    """custom-http-errors differs only for want of a Service for the pages."""
    verdict = describe(name, value)
    is_met = name == f"{NGINX}custom-http-errors" and verdict.support == "differs"
    return Verdict("same") if is_met else verdict


def _findings_of(
    notes: Sequence[Note], said: Sequence[Finding], verdicts: Mapping[str, Verdict]
) -> Iterator[Finding]:
    """Less what has been `said` in other words."""
    explained = {it.field for it in said if it.level == "unsupported"}
    has_cause = any(it.severity == "error" and it.field for it in notes)
    for it in notes:
        is_bare = it.reason == "Closed" and not it.field and has_cause
        how = verdicts[it.field].how if it.field in verdicts else ""
        is_repeat = it.field in explained or (how and it.message.startswith(how))
        if is_bare or is_repeat or it.reason == "RegexHost":
            continue
        # ingress-nginx does not serve the loser of a conflict either.
        is_mild = it.reason == "Conflict" or (it.severity == "warning" and it.reason != "Closed")
        yield Finding("warning" if is_mild else "error", it.field, it.message)
