"""What is wrong with objects, kept by where it was found, so that a change revises its own."""

import heapq
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import NamedTuple

from fairkeel.model.problem import Problem, Severity
from fairkeel.sources.kubernetes.objects import Key

MOST_PROBLEMS = 200


class Note(NamedTuple):
    severity: Severity
    reason: str  # one word, as Events have it
    field: str
    message: str

    def __str__(self) -> str:
        return f"{self.field}: {self.message}" if self.field else self.message


def has_error(notes: Iterable[Note]) -> bool:
    return any(note.severity == "error" for note in notes)


class Notebook:
    def __init__(self) -> None:
        self.changed: set[Key] = set()  # for its reader to clear
        self._by_origin: dict[Hashable, Mapping[Key, Sequence[Note]]] = {}
        self._by_key: dict[Key, dict[Hashable, Sequence[Note]]] = {}
        self._problems: tuple[Problem, ...] | None = ()

    def write(self, origin: Hashable, notes: Mapping[Key, Sequence[Note]]) -> None:
        """Replaces all that `origin` has said."""
        old = self._by_origin.pop(origin, {})
        if new := {key: each for key, each in notes.items() if each}:
            self._by_origin[origin] = new
        for key in old.keys() | new.keys():
            if old.get(key) == new.get(key):
                continue
            self.changed.add(key)
            self._problems = None
            if key in new:
                self._by_key.setdefault(key, {})[origin] = new[key]
            else:
                del self._by_key[key][origin]
                if not self._by_key[key]:
                    del self._by_key[key]

    def about(self, key: Key) -> list[Note]:
        return sorted({note for notes in self._by_key.get(key, {}).values() for note in notes})

    def problems(self) -> tuple[Problem, ...]:
        """Errors first, and no more than anyone would read."""
        if self._problems is None:
            found = {
                (note.severity, key, note)
                for key, origins in self._by_key.items()
                for notes in origins.values()
                for note in notes
            }
            self._problems = tuple(
                Problem(severity, str(key), None, note.field, note.message)
                for severity, key, note in heapq.nsmallest(MOST_PROBLEMS, found)
            )
            if len(found) > MOST_PROBLEMS:
                rest = "there are more problems; see the objects' Events"
                self._problems += (Problem("warning", "Kubernetes", None, "", rest),)
        return self._problems
