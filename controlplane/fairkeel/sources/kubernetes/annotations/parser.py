"""Reads an Ingress's annotations, row by row, over what it inherits."""

from collections.abc import Mapping
from typing import Any

from fairkeel.sources.kubernetes.annotations import rules
from fairkeel.sources.kubernetes.annotations.reading import (
    NGINX,
    NOTHING_INHERITED,
    OURS,
    SETTING,
    Inherited,
    Reading,
)
from fairkeel.sources.kubernetes.annotations.row import Outcome, Row
from fairkeel.sources.kubernetes.annotations.table import ANNOTATIONS, OUR_ROWS, THEIR_ROWS
from fairkeel.sources.kubernetes.annotations.values import FALSE, TRUE
from fairkeel.sources.kubernetes.annotations.verdicts import judge_annotation, note_of
from fairkeel.sources.kubernetes.notes import Note

MOST_ANNOTATIONS = 300  # more than there are; looking for an unknown one's spelling is slow

_GLOBAL_AUTH = "global-auth-"
_ON_CANARY = "has no effect on a canary, which follows its main Ingress"


def read_annotations(
    annotations: Mapping[str, str], inherited: Inherited = NOTHING_INHERITED
) -> Reading:
    if len(annotations) > MOST_ANNOTATIONS:
        message = f"has more than {MOST_ANNOTATIONS} annotations under {OURS} and {NGINX}"
        return Reading(notes=[Note("error", "TooLarge", "", message)], closed=message)
    parser = _Parser(annotations, inherited)
    named = {it.removeprefix(NGINX) for it in annotations} | {key for key, _ in inherited.settings}
    for row in THEIR_ROWS:
        if row.default or not (named.isdisjoint(row.names) and named.isdisjoint(row.keys)):
            parser.read_theirs(row)
    rules.apply(parser.reading, parser.values)
    for row in OUR_ROWS:
        parser.read_ours(row)
    rules.yield_to_ours(parser.reading)
    for name in sorted(parser.unread):
        parser.read_unknown(name)
    return parser.reading


class _Parser:
    def __init__(self, annotations: Mapping[str, str], inherited: Inherited) -> None:
        self.reading = Reading()
        self.values: dict[str, Any] = {}  # of the rows that are on, by label
        self.unread = {
            k: it.strip() for k, it in annotations.items() if k.startswith((OURS, NGINX))
        }
        self._is_canary = self._text("canary").lower() in TRUE
        self._settings = dict(inherited.settings)
        if self._text("auth-url") or self._text("enable-global-auth").lower() in FALSE:
            # One service's settings are never mixed with another's.
            self._settings = {k: v for k, v in inherited.settings if not k.startswith(_GLOBAL_AUTH)}

    def read_theirs(self, row: Row) -> None:
        names = (NGINX + it for it in row.names)
        given = [(name, self.unread.pop(name)) for name in names if name in self.unread]
        # A template that was given no value leaves an empty one, which is as good as none.
        given = [it for it in given if it[1] or row.closes_if_empty]
        inherited = [(SETTING + it, self._settings[it]) for it in row.keys if it in self._settings]
        if not (given or inherited or row.default):
            return
        if why := self._why_not(row):
            for name, text in given:
                if row.judge(text).value is not False and text.lower() not in row.idle:
                    self._ignore(name, why)
            return
        if given and self._follows_global_auth(row):
            self._ignore(given.pop()[0], "has no effect on the service of global-auth-url")
        for name, _ in given[1:]:
            self._ignore(name, f"has no effect beside {row.name}")
        for origin, text in (*given[:1], *inherited[:1]):
            if self._take(row, origin, row.judge(text)):
                return
        if row.default:
            self._take(row, "", row.judge(row.default))

    def read_ours(self, row: Row) -> None:
        if (text := self.unread.pop(name := OURS + row.name, None)) is None:
            return
        if self._is_canary and not row.on_canary:
            self._ignore(name, _ON_CANARY)
        elif (outcome := judge_annotation(name, text)).fault:
            self.reading.notes.append(note_of(name, outcome))
        else:
            self._take(row, name, outcome)

    def read_unknown(self, name: str) -> None:
        outcome = judge_annotation(name, self.unread[name])
        if name.startswith(OURS):
            self.reading.notes.append(note_of(name, outcome))
        elif self._is_canary:
            self._ignore(name, _ON_CANARY)
        else:
            self._take(Row(), name, outcome)

    def _text(self, name: str) -> str:
        return self.unread.get(NGINX + name, "")

    def _why_not(self, row: Row) -> str:
        if self._is_canary and not row.on_canary:
            return _ON_CANARY + ("; it protects nothing here" if row.guards else "")
        if row.needs and self.values.keys().isdisjoint(row.needs):
            return f"has no effect without {' or '.join(row.needs)}"
        return ""

    def _follows_global_auth(self, row: Row) -> bool:
        is_part = any(ANNOTATIONS[it].key.startswith(_GLOBAL_AUTH) for it in row.needs)
        return is_part and f"{_GLOBAL_AUTH}url" in self._settings

    def _take(self, row: Row, origin: str, outcome: Outcome) -> bool:
        """False if the next default is to be used."""
        reading = self.reading
        if outcome.fault and origin.startswith(NGINX):  # The ConfigMap has its own notes.
            reading.notes.append(note_of(origin, outcome))
        if outcome.verdict.closes:
            reading.closed = reading.closed or f"{origin}: {outcome.verdict.how}"
            self.values[row.label] = None
            return True
        if outcome.value is not None and outcome.value is not False:
            self.values[row.label] = outcome.value
        if outcome.value is not None and row.field:
            _place(reading, tuple(row.field.split(".")), outcome.value, origin)
        return outcome.fault in (None, "Adjusted")

    def _ignore(self, name: str, why: str) -> None:
        self.reading.notes.append(Note("warning", "IgnoredAnnotation", name, why))


def _place(reading: Reading, path: tuple[str, ...], value: object, origin: str) -> None:
    """Mappings merge, lists join, and anything else replaces what was there."""
    holder = vars(reading)
    for step in path[:-1]:
        holder[step] = holder.get(step) or {}
        holder = holder[step]
    match holder.get(path[-1]), value:
        case dict(old), dict(new):
            replaced = {name.lower() for name in new}
            value = {k: it for k, it in old.items() if k.lower() not in replaced} | new
        case list(old), list(new):
            value = old + new
        case _, dict(new):
            value = dict(new)
    holder[path[-1]] = value
    if origin:
        reading.origins[path] = origin
