"""The FlowPolicies and Budgets, each at its last good version."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from fairkeel.model.amounts import as_number
from fairkeel.model.budgets.fields import build_budgets
from fairkeel.model.config import Budget, FlowPolicy
from fairkeel.model.field import Field, Report, format_path
from fairkeel.model.flow.policies import build_policies
from fairkeel.model.problem import quoted
from fairkeel.model.schema import check_schema
from fairkeel.model.spelling import closest, did_you_mean
from fairkeel.sources.kubernetes.annotations import OURS
from fairkeel.sources.kubernetes.kinds import MAX_SPEC_BYTES
from fairkeel.sources.kubernetes.names import name_of
from fairkeel.sources.kubernetes.notes import Note, has_error
from fairkeel.sources.kubernetes.objects import Custom, Key, Manifest
from fairkeel.sources.kubernetes.settings import Settings
from fairkeel.sources.yaml_tree import MAX_DEPTH, MAX_VALUE_LENGTH

_POLICY_FIELD, _USES_FIELD = f"{OURS}flow-policy", f"{OURS}uses"
_ALLOWED = "allowedNamespaces"


@dataclass(frozen=True)
class _Limit:
    definition: FlowPolicy | Budget | None  # None if no version was good
    allowed: frozenset[str]  # the namespaces that may use a Budget
    is_deleted: bool = False


class Limits:
    """A deleted one stays until `forget`, for the Ingresses that were running under it."""

    def __init__(self) -> None:
        self._limits: dict[Key, _Limit] = {}

    def put(self, key: Key, custom: Custom | None) -> list[Note]:
        old = self._limits.get(key)
        if custom is None:
            if old:
                self._limits[key] = replace(old, is_deleted=True)
            return []
        definition, allowed, notes = _read(custom)
        if definition is None and old and old.definition:
            # A clear list of namespaces counts even so: striking one off must not wait.
            definition, allowed = old.definition, old.allowed if allowed is None else allowed
            notes.append(Note("warning", "Invalid", "", "its last good version stays in force"))
        self._limits[key] = _Limit(definition, allowed or frozenset())
        return notes

    def forget(self, key: Key) -> bool:
        """For one that no Ingress runs under. True if it had been deleted."""
        if is_deleted := key in self._limits and self._limits[key].is_deleted:
            del self._limits[key]
        return is_deleted

    def check(self, namespace: str, settings: Settings, *, is_running: bool = False) -> list[Note]:
        """With an error, requests under these settings would not be limited as they ask."""
        notes = []
        for key in settings.limits:
            field = _POLICY_FIELD if key == settings.policy else _USES_FIELD
            limit = self._limits.get(key)
            if not limit or (limit.is_deleted and not is_running):
                notes.append(Note("error", f"Missing{key.kind}", field, f"there is no {key}"))
            elif not limit.definition:
                notes.append(Note("error", f"Invalid{key.kind}", field, f"{key} is invalid"))
            elif isinstance(limit.definition, Budget):
                notes += _check_use(namespace, settings, key, limit.definition, limit.allowed)
            elif limit.definition.dry_run and settings.budgets:
                message = f"{key} is a dry run, so no Budget would be enforced"
                notes.append(Note("error", "InvalidAnnotation", _USES_FIELD, message))
        return notes

    def definitions(self) -> tuple[dict[str, FlowPolicy], dict[str, Budget]]:
        policies, budgets = {}, {}
        for key, limit in self._limits.items():
            if isinstance(limit.definition, Budget):
                budgets[name_of(key.name)] = limit.definition
            elif limit.definition:
                policies[name_of(key.namespace, key.name)] = limit.definition
        return policies, budgets


def _check_use(
    namespace: str, settings: Settings, key: Key, budget: Budget, allowed: frozenset[str]
) -> Iterator[Note]:
    cost = settings.backend.uses[name_of(key.name)]
    if allowed.isdisjoint((namespace, "*")):
        message = f"{key} does not list {quoted(namespace)} in its allowedNamespaces"
        yield Note("error", "BudgetNotAllowed", _USES_FIELD, message)
    elif cost > budget.limit:
        # Only a warning: the limit holds, and may be raised at run time.
        message = f"a request costs more than all of {key} ({as_number(budget.limit)})"
        yield Note("warning", "BudgetTooSmall", _USES_FIELD, f"{message}, so none can start")


def _read(custom: Custom) -> tuple[FlowPolicy | Budget | None, frozenset[str] | None, list[Note]]:
    if custom.spec is None:
        message = (
            f"must be a mapping of at most {MAX_DEPTH} levels and {MAX_SPEC_BYTES >> 10} KiB, "
            f"with no value longer than {MAX_VALUE_LENGTH:,} characters"
        )
        return None, None, [Note("error", "Invalid", "spec", message)]

    spec, is_budget, report = dict(custom.spec), custom.key.kind == "Budget", Report()
    section = "budgets" if is_budget else "flowPolicies"
    allowed = _take_allowed(spec, report) if is_budget else None
    document = {"version": 1, "routes": [], "backends": {}, section: {"it": spec}}
    check_schema(document, report)
    field = Field(document, report)[section]
    built = build_budgets(field).get("it") if is_budget else build_policies(field)["it"]
    notes = [
        Note(
            it.severity,
            "Invalid" if it.severity == "error" else "Doubtful",
            format_path(("spec", *it.path[2:])),
            it.message,
        )
        for it in report.findings
    ]
    return None if has_error(notes) else built, allowed, notes


def _take_allowed(spec: Manifest, report: Report) -> frozenset[str] | None:
    """Removes the one field that a file's budget lacks. None unless it is clearly given."""
    for name in [name for name in spec if name != _ALLOWED and closest(name, [_ALLOWED])]:
        report.add("error", ("budgets", "it", name), "unknown field" + did_you_mean(_ALLOWED))
        del spec[name]
    names = spec.pop(_ALLOWED, None)
    if isinstance(names, list) and all(isinstance(name, str) for name in names):
        return frozenset(names)
    if names is not None:
        report.add("error", ("budgets", "it", _ALLOWED), "must be a list of names")
    return None
