"""An Ingress's annotations, as the fields that a backend has in a file."""

import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from fairkeel.model.field import FieldPath
from fairkeel.model.problem import quoted
from fairkeel.model.spelling import closest, did_you_mean
from fairkeel.sources.kubernetes.annotations.reading import (
    NGINX,
    NOTHING_INHERITED,
    OURS,
    Inherited,
    Reading,
    Verdict,
)
from fairkeel.sources.kubernetes.notes import Note
from fairkeel.sources.yaml_tree import MAX_VALUE_LENGTH

_NUMBER = re.compile(r"-?[0-9]{1,18}(\.[0-9]{1,18})?")
_PROTECTION = re.compile(
    r"auth-.*|.*-source-range|.*-snippet|enable-modsecurity|enable-owasp-core-rules"
)
_ALLOW_LISTS = ("allowlist-source-range", "whitelist-source-range")
_EVERYONE = {"0.0.0.0/0", "::/0"}
_TRUE, _FALSE = ("true", "t", "1"), ("false", "f", "0")


def _number(text: str) -> int | float:
    if not _NUMBER.fullmatch(text):
        raise ValueError(f"{quoted(text)} is not a number")
    return float(text) if "." in text else int(text)


def _switch(text: str) -> bool:
    if text.lower() not in (*_TRUE, *_FALSE):
        raise ValueError(f'must be "true" or "false", not {quoted(text)}')
    return text.lower() in _TRUE


def _name(text: str) -> str:
    if not re.fullmatch(r"[a-z0-9][a-z0-9.-]{0,252}", text):
        raise ValueError(f"{quoted(text)} is not an object's name, with no namespace")
    return text


def _costs(text: str) -> dict[str, object]:
    costs: dict[str, object] = {}
    for item in text.split(","):
        match [part.strip() for part in re.split("[=:]", item)]:
            case [name, _] if name in costs:
                raise ValueError(f"{quoted(name)} is listed twice")
            case [name, cost]:
                costs[_name(name)] = _number(cost)
            case _:
                raise ValueError(f'{quoted(text)} is not a list of costs, like "wan=10, db=1"')
    return costs


class Annotation(NamedTuple):
    field: str  # of a backend, with dots
    parse: Callable[[str], object] = str  # only as far as YAML would; the model does the rest


TABLE = {
    "load-balance": Annotation("algorithm"),
    "hash-by": Annotation("hashBy"),
    "load-bound": Annotation("loadBound", _number),
    "slow-start": Annotation("slowStart"),
    "backend-protocol": Annotation("protocol", str.lower),
    "retry-attempts": Annotation("retry.attempts", _number),
    "retry-timeout": Annotation("retry.timeout"),
    "connect-timeout": Annotation("timeouts.connect"),
    "read-timeout": Annotation("timeouts.read"),
    "send-timeout": Annotation("timeouts.send"),
    "outlier-ejection": Annotation("outlierEjection.enabled", _switch),
    "outlier-consecutive-failures": Annotation("outlierEjection.consecutiveFailures", _number),
    "outlier-failure-rate-margin": Annotation("outlierEjection.failureRateMargin", _number),
    "outlier-base-time": Annotation("outlierEjection.baseTime"),
    "outlier-max-time": Annotation("outlierEjection.maxTime"),
    "health-check": Annotation("healthCheck.enabled", _switch),
    "health-check-path": Annotation("healthCheck.path"),
    "health-check-host": Annotation("healthCheck.host"),
    "health-check-interval": Annotation("healthCheck.interval"),
    "health-check-timeout": Annotation("healthCheck.timeout"),
    "health-check-unhealthy-after": Annotation("healthCheck.unhealthyAfter", _number),
    "health-check-healthy-after": Annotation("healthCheck.healthyAfter", _number),
    "flow-policy": Annotation("flowPolicy", _name),
    "uses": Annotation("uses", _costs),
    "allocation-share": Annotation("allocation.share", _number),
    "allocation-min": Annotation("allocation.min", _number),
    "allocation-max": Annotation("allocation.max", _number),
    "allocation-priority": Annotation("allocation.priority", _number),
}

_BY_PATH = {tuple(it.field.split(".")): name for name, it in TABLE.items()}
# So that a field's name in the file, such as "algorithm", leads to its annotation.
_SPELLINGS = {it.field.replace(".", ""): name for name, it in TABLE.items()} | {
    name: name for name in TABLE
}


def describe(full_name: str, value: str) -> Verdict:
    reading = read_annotations({full_name: value})
    if not reading.notes:
        return Verdict("same")
    return Verdict("unsupported", reading.notes[0].message, closes=reading.is_protected)


def describe_setting(key: str, value: str) -> Verdict:
    return describe(NGINX + key, value)


def read_annotations(
    annotations: Mapping[str, str], inherited: Inherited = NOTHING_INHERITED
) -> Reading:
    reading = Reading()
    for full_name, text in sorted(annotations.items()):
        if full_name.startswith(NGINX):
            _read_foreign(full_name, text.strip(), reading)
            continue
        try:
            _read_ours(full_name.removeprefix(OURS), text.strip(), reading.backend)
        except ValueError as error:
            reading.notes.append(Note("error", "InvalidAnnotation", full_name, str(error)))
    return reading


def annotation_at(path: FieldPath, given: Mapping[str, str]) -> str:
    """The annotation that is behind a backend's field, or behind a group of them."""
    names = [
        OURS + name for steps, name in _BY_PATH.items() if steps[: len(path)] == path[: len(steps)]
    ]
    return next((name for name in names if name in given), names[0] if names else "")


def _read_ours(name: str, text: str, backend: dict[str, Any]) -> None:
    if name not in TABLE:
        meant = closest(name, _SPELLINGS, likeness=0.7)
        raise ValueError("unknown annotation" + did_you_mean(meant and OURS + _SPELLINGS[meant]))
    if len(text) > MAX_VALUE_LENGTH:
        raise ValueError(f"is longer than {MAX_VALUE_LENGTH:,} characters")
    value = TABLE[name].parse(text)
    group, _, last = TABLE[name].field.rpartition(".")
    (backend.setdefault(group, {}) if group else backend)[last] = value


def _read_foreign(full_name: str, text: str, reading: Reading) -> None:
    name = full_name.removeprefix(NGINX)
    if name in _ALLOW_LISTS and {each.strip() for each in text.split(",")} >= _EVERYONE:
        return  # It keeps nobody out. cert-manager puts it on every HTTP-01 solver.
    if _PROTECTION.fullmatch(name) and text.lower() not in ("", "false"):
        reading.closed = f"{full_name} is not supported"
        note = Note("error", "UnsupportedProtection", full_name, "not supported; it guards access")
    elif name == "canary" and text.lower() in _TRUE:
        reading.canary = {}
        message = "not supported, so this Ingress gets no requests"
        note = Note("error", "UnsupportedAnnotation", full_name, message)
    else:
        ours = name.removeprefix("proxy-").removeprefix("upstream-")
        advice = f"; see {OURS}{ours}" if ours in TABLE else ""
        message = f"not supported, and has no effect{advice}"
        note = Note("warning", "UnsupportedAnnotation", full_name, message)
    reading.notes.append(note)
