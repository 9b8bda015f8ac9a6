"""What the API server would refuse in the fields that are read, as no API server has seen a file.

JSON Schema would say the same, but takes many seconds over a large cluster's Ingresses.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from fairkeel.model.field import FieldPath
from fairkeel.model.problem import Severity, quoted
from fairkeel.model.spelling import closest, did_you_mean, one_of
from fairkeel.sources.kubernetes.annotations import PREFIXES
from fairkeel.sources.manifests.documents import UNRENDERED, Mapping

_TEMPLATE = re.compile(r"\{\{-? ?(?:[.$]|include |tpl |template )")
_TYPE_NAMES = {str: "text", int: "a whole number"}
_OLD_FIELDS = {
    "backend": "defaultBackend",
    "serviceName": "service.name",
    "servicePort": "service.port",
}


class Fault(NamedTuple):
    severity: Severity
    line: int
    path: FieldPath
    message: str
    is_mended: bool = False  # the object can be read even so


@dataclass(frozen=True)
class _Fields:
    shapes: dict[str, Any]  # a type or several, a set of words, [shape], _Fields or _Texts
    required: tuple[str, ...] = ()
    choice: tuple[str, ...] = ()  # exactly one of these
    is_open: bool = False


@dataclass(frozen=True)
class _Texts:
    """A mapping from any name to text."""

    is_secret: bool = False


def _open(*required: str, **shapes: Any) -> _Fields:
    return _Fields(shapes, required, is_open=True)


_PORT = _Fields({"name": str, "number": int}, choice=("name", "number"))
_BACKEND = _Fields(
    {"service": _Fields({"name": str, "port": _PORT}, ("name", "port")), "resource": _open()},
    choice=("service", "resource"),
)
_PATH = _Fields(
    {"path": str, "pathType": {"Exact", "Prefix", "ImplementationSpecific"}, "backend": _BACKEND},
    ("pathType", "backend"),
)
_INGRESS = _Fields(
    {
        "ingressClassName": str,
        "defaultBackend": _BACKEND,
        "rules": [_Fields({"host": str, "http": _Fields({"paths": [_PATH]}, ("paths",))})],
        "tls": [_Fields({"hosts": [str], "secretName": str})],
    }
)
_SERVICE = _open(
    type=str,
    externalName=str,
    externalIPs=[str],
    clusterIP=str,
    clusterIPs=[str],
    ipFamilies=[str],
    ports=[_open("port", name=str, port=int, targetPort=(int, str), protocol=str, appProtocol=str)],
)
_METADATA = _open(annotations=_Texts(), creationTimestamp=str, uid=str)
_WORKLOAD = _open(
    spec=_open(template=_open(spec=_open(containers=[_open(args=[str], command=[str])])))
)
_SHAPES = {
    "Ingress": _Fields(
        dict.fromkeys(("apiVersion", "kind"), str) | {"metadata": _METADATA, "spec": _INGRESS},
        ("spec",),
    ),
    "IngressClass": _open(metadata=_METADATA, spec=_open(controller=str)),
    "Service": _open(spec=_SERVICE),
    "Secret": _open(type=str, data=_Texts(is_secret=True), stringData=_Texts(is_secret=True)),
    "ConfigMap": _open(data=_Texts()),
    "Deployment": _WORKLOAD,
    "DaemonSet": _WORKLOAD,
    "FlowPolicy": _open("spec", spec=_open()),
    "Budget": _open("spec", spec=_open()),
}


def faults_of(kind: str, manifest: Mapping) -> list[Fault]:
    """Mends what quotes would mend, so that the rest of the object can be judged."""
    faults = list(_check(manifest, _SHAPES[kind], (), manifest.line))
    if kind == "Ingress" and all(it.is_mended for it in faults):
        spec = manifest["spec"]
        if not (spec.get("rules") or spec.get("defaultBackend")):
            message = 'needs "rules" or "defaultBackend"'
            faults.append(Fault("error", manifest.lines["spec"], ("spec",), message))
    return faults


def _check(value: Any, shape: Any, path: FieldPath, line: int) -> Iterator[Fault]:
    if isinstance(shape, _Fields | _Texts):
        if not isinstance(value, Mapping):
            yield Fault("error", line, path, "must be a mapping")
            return
        if name := value.repeated:
            message = "given twice; only this one counts"
            yield Fault("warning", value.lines.get(name, line), (*path, name), message, True)
        if isinstance(shape, _Texts):
            yield from _check_texts(value, shape, path)
        else:
            yield from _check_fields(value, shape, path, line)
    elif isinstance(shape, list):
        if not isinstance(value, list):
            yield Fault("error", line, path, 'must be a list; start each item with "- "')
            return
        for index, item in enumerate(value):
            yield from _check(item, shape[0], (*path, index), getattr(item, "line", line))
    elif isinstance(value, str) and path[0] == "spec" and path[1] != "template" and "{{" in value:
        yield Fault("error", line, path, UNRENDERED)
    elif isinstance(shape, set):
        if not (isinstance(value, str) and value in shape):
            yield Fault("error", line, path, f"must be {one_of(sorted(shape))}")
    elif type(value) not in (types := shape if isinstance(shape, tuple) else (shape,)):
        advice = "; quote it" if shape is str and isinstance(value, int | float) else ""
        names = one_of(_TYPE_NAMES[it] for it in types)
        yield Fault("error", line, path, f"must be {names}{advice}")


def _check_fields(value: Mapping, shape: _Fields, path: FieldPath, line: int) -> Iterator[Fault]:
    for name in [name for name, it in value.items() if it is None]:
        del value[name]  # To Kubernetes, null is absent.
    unknown = [] if shape.is_open else [name for name in value if name not in shape.shapes]
    for name in unknown:
        hint = did_you_mean(closest(name, shape.shapes))
        if name in _OLD_FIELDS and path[:1] == ("spec",) and path[-1] in ("spec", "backend"):
            hint = f"; networking.k8s.io/v1 has {quoted(_OLD_FIELDS[name])} in its place"
        yield Fault("error", value.lines[name], (*path, name), f"unknown field{hint}")
    if not unknown:  # A misspelt field is one mistake.
        for name in shape.required:
            if value.get(name, "") == "":
                yield Fault("error", line, (*path, name), "this required field is missing")
        if shape.choice and sum(bool(value.get(name)) for name in shape.choice) != 1:
            yield Fault("error", line, path, f"needs either {one_of(map(quoted, shape.choice))}")
    for name, inner in shape.shapes.items():
        if name in value:
            yield from _check(value[name], inner, (*path, name), value.lines[name])


def _check_texts(value: Mapping, shape: _Texts, path: FieldPath) -> Iterator[Fault]:
    for name, text in value.items():
        line, place = value.lines[name], (*path, name)
        if text is None:
            value[name] = ""
        elif isinstance(text, dict | list):
            yield Fault("error", line, place, "must be text; quote it")
        elif not isinstance(text, str):
            value[name] = value.spellings[name]
            kind = "true or false" if isinstance(text, bool) else "a number"
            advice = "quote it" if shape.is_secret else f"quote it: {quoted(value[name])}"
            message = f"YAML reads this as {kind}, which the API server refuses; {advice}"
            yield Fault("error", line, place, message, True)
        elif name.startswith(PREFIXES) and _TEMPLATE.search(text):
            yield Fault("error", line, place, UNRENDERED)
