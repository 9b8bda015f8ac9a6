"""How an Ingress's path matches, as the paths of a file's routes."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from fairkeel.model.config import PathType
from fairkeel.model.field import Field, Finding, Report
from fairkeel.model.problem import quoted
from fairkeel.model.routes import build_route
from fairkeel.sources.kubernetes.notes import Note
from fairkeel.sources.kubernetes.objects import IngressPath
from fairkeel.sources.yaml_tree import MAX_VALUE_LENGTH

ANY_CASE = "(?i)"

_PATTERN_START = re.compile(r".?[*?{]|[.+(\[|$\\]")
_SURELY_PATTERN = re.compile(r"\.[*+]|[(\[|\\]|\$$")
_SPECIAL = re.compile(r"[\\^$.|?*+()\[{]")

CHALLENGES = "/.well-known/acme-challenge/"


class Match(NamedTuple):
    path: str
    path_type: PathType
    is_raw: bool = False
    is_closed: bool = False


def escaped(text: str) -> str:
    """Sparingly, as a pattern's length decides its place."""
    return _SPECIAL.sub(r"\\\g<0>", text)


def matches_of(
    source: IngressPath, notes: list[Note], *, is_regex: bool, is_guarded: bool
) -> Iterator[Match]:
    text, field = source.path, f"{source.field}.path"
    is_exact = source.path_type == "Exact"
    is_pattern = is_regex and not is_exact and text != "/"
    if is_pattern:
        match, findings = _match(ANY_CASE + text, "Regex")
    else:
        match, findings = _match(text, "Exact" if is_exact else "Prefix")
    is_doubtful = not is_pattern and bool(_SURELY_PATTERN.search(text))
    if is_doubtful and match:  # The model's own advice is for a file.
        why = "an Exact path" if is_exact else "without use-regex, a path"
        message = f"{why} is not a regular expression; this matches only itself"
        notes.append(Note("warning", "InvalidPath", field, message))
    else:
        notes += (Note(it.severity, "InvalidPath", field, it.message) for it in findings)
    if match:
        is_raw = source.path_type == "ImplementationSpecific" and match.path_type == "Prefix"
        yield match._replace(is_raw=is_raw and not (is_doubtful or text.endswith("/")))
    # ingress-nginx may have guarded all that this matches, which must not reach a wider route.
    if is_guarded and (is_doubtful or not match) and (cover := _cover(text)):
        message = f"it is guarded, so what {quoted(cover.path)} matches gets 503"
        notes.append(Note("warning", "Closed", field, message))
        yield cover._replace(is_closed=True)


def _cover(text: str) -> Match | None:
    start = _PATTERN_START.split(text, maxsplit=1)[0] or "/"
    return (
        _match(ANY_CASE + text, "Regex")[0] or _match(f"{ANY_CASE}{escaped(start)}.*", "Regex")[0]
    )


def _match(text: str, path_type: PathType) -> tuple[Match | None, tuple[Finding, ...]]:
    report = Report()
    item = Field({"path": text, "pathType": path_type}, report)
    if len(text) > MAX_VALUE_LENGTH:
        item["path"].error(f"{quoted(text)} is longer than {MAX_VALUE_LENGTH:,} characters")
    route = build_route(item, item["defaults"])
    return Match(route.path, route.path_type) if item.is_sound else None, report.findings
