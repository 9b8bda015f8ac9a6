"""The objects in a set of files, each with the place where it is written."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from fairkeel.model.field import format_path
from fairkeel.model.problem import Problem, Severity, quoted
from fairkeel.model.spelling import closest, did_you_mean
from fairkeel.sources.kubernetes.kinds import KINDS
from fairkeel.sources.kubernetes.objects import NAME, Key
from fairkeel.sources.manifests.documents import UNRENDERED, Mapping, documents
from fairkeel.sources.manifests.shapes import faults_of
from fairkeel.sources.yaml_syntax import UnreadableError

_VERSIONS = {name: kind.api_version for name, kind in KINDS.items() if name != "EndpointSlice"} | {
    "Deployment": "apps/v1",
    "DaemonSet": "apps/v1",
}
_CLUSTER_WIDE = ("IngressClass", "Budget")
_ALWAYS_READ = ("Ingress", "IngressClass", "FlowPolicy", "Budget")
_OUR_GROUPS = ("", "extensions", "networking.k8s.io", "fairkeel.io")
_STEP = re.compile(r"\[([0-9]{1,9})\]|([^.\[]+)")
_HELM_PULL = {"Pulled", "Digest"}  # `helm template oci://...` prints these first
NOT_YET_CREATED = "9999"  # so younger than any that is in a cluster


@dataclass
class Found:
    key: Key
    manifest: Mapping
    source: str
    is_checked: bool = False
    is_readable: bool = True
    is_refused: bool = False  # by an API server

    def line_of(self, field: str) -> int:
        """Of an annotation, a ConfigMap's key or a field, or else of the nearest that holds it."""
        for texts in (self.manifest["metadata"].get("annotations"), self.manifest.get("data")):
            if isinstance(texts, Mapping) and field in texts:
                return texts.lines[field]
        value: Any = self.manifest
        line = self.manifest.line
        for index, name in _STEP.findall(field):
            if isinstance(value, Mapping) and name in value:
                value, line = value[name], value.lines.get(name, line)
            elif isinstance(value, list) and index and int(index) < len(value):
                value = value[int(index)]
                line = getattr(value, "line", line)
            else:
                break
        return line


class Inventory:
    """An object is checked when it is first asked for: most have nothing to do with an Ingress."""

    def __init__(self, namespace: str) -> None:
        self.problems: list[Problem] = []
        self.found: dict[Key, Found] = {}
        self._namespace = namespace  # of those that name none

    def add(self, source: str, content: bytes) -> None:
        try:
            for line, document in documents(content):
                for item in document if isinstance(document, list) else [document]:
                    self._add(item, source, line)
        except UnreadableError as error:
            self.problems.append(Problem("error", source, error.line, "", str(error)))

    def get(self, key: Key) -> Found | None:
        """None if it is absent or cannot be read."""
        if (found := self.found.get(key)) and not found.is_checked:
            self._check(found)
        return found if found and found.is_readable else None

    def each(self, kind: str) -> Iterator[Found]:
        return filter(None, (self.get(key) for key in self.found if key.kind == kind))

    def _check(self, found: Found) -> None:
        faults = faults_of(found.key.kind, found.manifest)
        self.problems += (
            Problem(it.severity, found.source, it.line, format_path(it.path), it.message)
            for it in faults
        )
        found.is_checked, found.is_readable = True, all(it.is_mended for it in faults)
        found.is_refused = any(it.severity == "error" for it in faults)

    def _add(self, item: Any, source: str, line: int, implied: tuple[str, str] = ("", "")) -> None:
        def refuse(field: str, message: str, severity: Severity = "error") -> None:
            at = item.lines.get(field.partition(".")[0], line) if field else line
            self.problems.append(Problem(severity, source, at, field, message))

        if item is None or (isinstance(item, Mapping) and item.keys() <= _HELM_PULL):
            return
        if not isinstance(item, Mapping):
            return refuse("", "this is not a Kubernetes object, which has apiVersion and kind")
        line = item.line
        if item.repeated:
            return refuse(item.repeated, 'given twice; put a line with "---" between two objects')
        version, kind = item.get("apiVersion") or implied[0], item.get("kind") or implied[1]
        for name, value in (("apiVersion", version), ("kind", kind)):
            if not (value and isinstance(value, str)):
                return refuse("", f"this is not a Kubernetes object, as it has no {quoted(name)}")

        if kind.endswith("List") and "items" in item:
            if not isinstance(items := item["items"] or [], list):
                return refuse("items", "must be a list")
            for each in items:  # The API server leaves out the kind of a typed list's items.
                self._add(each, source, line, (version, kind.removesuffix("List")))
        elif version == _VERSIONS.get(kind):
            if fault := self._keep(kind, item, source):
                refuse(*fault)
        elif version.rpartition("/")[0] in _OUR_GROUPS and (fault := _misnamed(version, kind)):
            refuse(*fault)

    def _keep(self, kind: str, manifest: Mapping, source: str) -> tuple[str, str] | None:
        metadata = manifest.get("metadata")
        if not isinstance(metadata, Mapping):
            metadata = Mapping(manifest.line)
        namespace = "" if kind in _CLUSTER_WIDE else metadata.get("namespace") or self._namespace
        for field, name in (("name", metadata.get("name")), ("namespace", namespace or "none")):
            if fault := _name_fault(name):
                return f"metadata.{field}", fault

        key = Key(kind, namespace, metadata["name"])
        manifest.pop("status", None)
        metadata.pop("managedFields", None)
        old = self.found.get(key)
        born = old.manifest["metadata"]["creationTimestamp"] if old else NOT_YET_CREATED
        metadata["creationTimestamp"] = metadata.get("creationTimestamp") or born
        metadata["namespace"] = namespace
        metadata.lines.setdefault("creationTimestamp", metadata.line)
        if old and kind in _ALWAYS_READ:
            message = f"{key} is also at {old.source}:{old.manifest.line}; only this one is checked"
            self.problems.append(Problem("warning", source, manifest.line, "", message))
        self.found[key] = Found(key, manifest, source)
        return None


def _name_fault(name: object) -> str | None:
    if name is None:
        return "this required field is missing"
    if not isinstance(name, str):
        return "must be text; quote it"
    if "{{" in name:
        return UNRENDERED
    if not NAME.fullmatch(name):
        return f'{quoted(name)} must be lower-case letters, digits, "-" and "."'
    return None


def _misnamed(version: str, kind: str) -> tuple[str, str] | None:
    """For an object of one of Kubernetes' own groups, or of ours."""
    if kind in _ALWAYS_READ:
        is_old = version.endswith("/v1beta1") and kind.startswith("Ingress")
        why = "was removed in Kubernetes 1.22" if is_old else f"has no {kind}"
        return "apiVersion", f"{quoted(version)} {why}; convert it to {_VERSIONS[kind]}"
    if kind not in _VERSIONS and (meant := closest(kind, _ALWAYS_READ, likeness=0.85)):
        return "kind", f"there is no kind {quoted(kind)}{did_you_mean(meant)}"
    return None
