"""A cursor over a configuration document, which collects what is wrong with it.

A value with an error reads as absent from then on. Builders can therefore trust the type of
whatever they read, and still check the rest of a document that failed its schema.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, TypeVar

from fairkeel.model.problem import Severity, quoted, shortened

T = TypeVar("T")

FieldPath = tuple[str | int, ...]

_ABSENT = object()


@dataclass(frozen=True)
class Finding:
    """A problem that knows its field. The source knows which line or object that is."""

    severity: Severity
    path: FieldPath
    message: str


class Report:
    def __init__(self) -> None:
        self._findings: dict[Finding, None] = {}  # an ordered set
        self.rejected: set[FieldPath] = set()
        self.flawed: set[FieldPath] = set()  # rejected, or holding something that is

    @property
    def findings(self) -> tuple[Finding, ...]:
        return tuple(self._findings)

    def add(self, severity: Severity, path: FieldPath, message: str) -> None:
        self._findings[Finding(severity, path, message)] = None
        if severity == "error":
            self.reject(path)

    def reject(self, path: FieldPath) -> None:
        self.rejected.add(path)
        self.flawed.update(path[:length] for length in range(len(path) + 1))


class Field:
    __slots__ = ("_report", "_value", "path")

    def __init__(self, value: object, report: Report, path: FieldPath = ()) -> None:
        self._value: Any = _ABSENT if path in report.rejected else value
        self._report = report
        self.path = path

    @property
    def is_given(self) -> bool:
        return self._value is not _ABSENT

    @property
    def is_mapping(self) -> bool:
        return isinstance(self._value, dict)

    @property
    def is_readable(self) -> bool:
        """Whether it is given or really left out, as opposed to absent through an error."""
        return self.is_given or self.path not in self._report.rejected

    @property
    def is_sound(self) -> bool:
        """Whether it is free of errors, all the way down. A cross-check on a guess misleads."""
        return self.path not in self._report.flawed

    def __getitem__(self, name: str) -> "Field":
        value = self._value.get(name, _ABSENT) if self.is_mapping else _ABSENT
        return Field(value, self._report, (*self.path, name))

    def key(self, name: str) -> "Field":
        """A mapping's key, where that is itself a reference. Its problems go to its value."""
        return Field(name, self._report, (*self.path, name))

    def items(self) -> Iterator["Field"]:
        for index, value in enumerate(self._value if self.is_given else ()):
            yield Field(value, self._report, (*self.path, index))

    def one_or_many(self) -> Iterator["Field"]:
        """The items of a list, or the one value that stands in place of a list."""
        if isinstance(self._value, list):
            yield from self.items()
        elif self.is_given:
            yield self

    def names(self) -> list[str]:
        return list(self._value) if self.is_given else []

    def read(self, parse: Callable[[Any], T], default: T) -> T:
        """The parsed value, else `default`. A ValueError from `parse` is reported here."""
        if not self.is_given:
            return default
        try:
            return parse(self._value)
        except ValueError as error:
            self.error(str(error))
            return default

    def read_set(self, parse: Callable[[Any], T]) -> frozenset[T]:
        values = (item.read(parse, None) for item in self.one_or_many())
        return frozenset(value for value in values if value is not None)

    def choice(self, default: T) -> T:
        """The value of a field whose schema lists all that it may be."""
        return self.read(lambda value: value, default)

    def error(self, message: str) -> None:
        self._report.add("error", self.path, message)

    def warn(self, message: str) -> None:
        self._report.add("warning", self.path, message)


def format_path(path: FieldPath) -> str:
    """Spell a path like `backends.api.endpoints[0].weight`."""
    text = ""
    for step in path:
        if isinstance(step, int):
            text += f"[{step}]"
        else:
            is_plain = step.replace("-", "_").isidentifier()
            text += "." + (shortened(step) if is_plain else quoted(step))
    return text.removeprefix(".")
