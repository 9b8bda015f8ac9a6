"""What the table says of one annotation or ConfigMap key, whatever stands beside it."""

import re
from collections.abc import Mapping
from dataclasses import replace

from fairkeel.model.field import FieldPath
from fairkeel.model.spelling import closest, did_you_mean
from fairkeel.sources.kubernetes.annotations.reading import NGINX, OURS, Verdict
from fairkeel.sources.kubernetes.annotations.row import Outcome, Row
from fairkeel.sources.kubernetes.annotations.table import ANNOTATIONS, KEYS, OUR_ANNOTATIONS
from fairkeel.sources.kubernetes.annotations.values import FALSE
from fairkeel.sources.kubernetes.notes import Note

_NOTHING = Outcome(None, Verdict("same"))
# A fork of ingress-nginx may have enforced it.
_PROTECTION = re.compile(r"auth-.*|.*-source-range|.*-snippet")
_BY_PATH = {
    tuple(it.field.split(".")[1:]): OURS + name
    for name, it in OUR_ANNOTATIONS.items()
    if it.field.startswith("backend.")
}
# So that a field's name in the file, such as "algorithm", leads to its annotation.
_SPELLINGS = {"".join(path): name for path, name in _BY_PATH.items()} | {
    name: OURS + name for name in OUR_ANNOTATIONS
}


def describe(full_name: str, value: str) -> Verdict:
    return judge_annotation(full_name, value).verdict


def describe_setting(key: str, value: str) -> Verdict:
    return judge_setting(key, value).verdict


def judge_annotation(full_name: str, text: str) -> Outcome:
    if not full_name.startswith(OURS):
        name = full_name.removeprefix(NGINX)
        row = ANNOTATIONS.get(name)
        if not (text.strip() or (row and row.closes_if_empty)):
            return _NOTHING
        return (
            row.judge(text) if row else _unknown(name, ANNOTATIONS, closes=_may_guard(name, text))
        )
    name = full_name.removeprefix(OURS)
    if row := OUR_ANNOTATIONS.get(name):
        outcome = row.judge(text)
    else:
        meant = closest(name, _SPELLINGS, likeness=0.7)
        how = "unknown annotation" + did_you_mean(meant and _SPELLINGS[meant])
        outcome = Outcome(None, Verdict("unsupported", how), "Invalid")
    return outcome._replace(verdict=replace(outcome.verdict, closes=bool(outcome.fault)))


def judge_setting(key: str, text: str) -> Outcome:
    if not text.strip():
        return _NOTHING
    if not (row := KEYS.get(key)):
        return _unknown(key, KEYS, closes=False)
    return row.judge(text)


def note_of(field: str, outcome: Outcome, noun: str = "Annotation") -> Note:
    verdict = outcome.verdict
    if outcome.fault == "Unsupported" and verdict.closes:
        noun = "Protection"
    is_dropped = outcome.fault == "Invalid" and not verdict.closes
    parts = (verdict.how, verdict.advice, "it is left at its default" * is_dropped)
    message = "; ".join(filter(None, parts))
    return Note("error" if verdict.closes else "warning", f"{outcome.fault}{noun}", field, message)


def annotation_at(path: FieldPath, given: Mapping[str, str]) -> str:
    """Our annotation for a backend's field, or for one in a group of them."""
    names = [name for steps, name in _BY_PATH.items() if steps[: len(path)] == path[: len(steps)]]
    return next((name for name in names if name in given), names[0] if names else "")


def _may_guard(name: str, text: str) -> bool:
    return bool(_PROTECTION.fullmatch(name)) and text.strip().lower() not in FALSE


def _unknown(name: str, known: Mapping[str, Row], *, closes: bool) -> Outcome:
    how = "is not known, " + ("and may guard access" if closes else "and has no effect")
    verdict = Verdict("unsupported", how + did_you_mean(closest(name, known)), closes=closes)
    return Outcome(None, verdict, "Unsupported")
