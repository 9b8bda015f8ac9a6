"""A row of the table, and what it makes of one value."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

from fairkeel.sources.kubernetes.annotations.reading import Support, Verdict

Fault = Literal["Invalid", "Unsupported", "Adjusted"]


@dataclass(frozen=True, slots=True)
class Caveat:
    """What a parser gives for a value that is used, but not as ingress-nginx would."""

    value: object
    how: str
    advice: str = ""


class UnsupportedError(ValueError):
    """The value is valid for ingress-nginx."""

    def __init__(self, how: str, advice: str = "") -> None:
        super().__init__(how)
        self.advice = advice


class Outcome(NamedTuple):
    value: Any  # None asks for nothing
    verdict: Verdict
    fault: Fault | None = None  # worth an Event


@dataclass(frozen=True)
class Row:
    name: str = ""  # of the annotation, less its prefix
    field: str = ""  # in a Reading, with dots
    parse: Callable[[str], object] | None = None  # without one, it has no effect
    key: str = ""  # in the ConfigMap, where it is the annotation's default
    older: str = ""  # another spelling of both, which gives way
    default: str = ""  # ingress-nginx's, where the field's own is another
    needs: tuple[str, ...] = ()  # earlier rows; it has no effect unless one of them is on
    idle: tuple[str, ...] = ()  # values, in lower case, that ask for what Fairkeel does anyway
    guards: bool = False  # what cannot be honoured closes the route
    closes_if_empty: bool = False
    on_canary: bool = False
    support: Support = "same"
    how: str = ""
    advice: str = ""
    example: str = ""

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(filter(None, (self.name, self.name and self.older)))

    @cached_property
    def keys(self) -> tuple[str, ...]:
        return tuple(filter(None, (self.key, self.key and self.older)))

    @property
    def label(self) -> str:
        return self.name or self.key

    @property
    def has_effect(self) -> bool:
        return self.parse is not None and self.support != "unsupported"

    def judge(self, text: str) -> Outcome:
        if " ".join(text.lower().split()) in self.idle:
            return Outcome(None, Verdict("same"))
        if self.parse is None:
            verdict = Verdict(self.support, self.how, self.advice, self.guards)
            return Outcome(None, verdict, "Unsupported")
        try:
            value = self.parse(text.strip())
        except UnsupportedError as error:
            verdict = Verdict("unsupported", str(error), error.advice, self.guards)
            return Outcome(None, verdict, "Unsupported")
        except ValueError as error:
            return Outcome(None, Verdict("unsupported", str(error), "", self.guards), "Invalid")
        if isinstance(value, Caveat):
            return Outcome(value.value, Verdict("differs", value.how, value.advice), "Adjusted")
        if value is None or value is False:
            return Outcome(value, Verdict("same"))
        return Outcome(value, Verdict(self.support, self.how, self.advice))


def ignored(
    names: str, support: Support, how: str, advice: str = "", **more: Any
) -> tuple[Row, ...]:
    """Annotations that have no effect. One that is written NAME* is a ConfigMap key too."""
    return tuple(
        Row(
            name.removesuffix("*"),
            key=name[:-1] if name.endswith("*") else "",
            support=support,
            how=how,
            advice=advice,
            **more,
        )
        for name in names.split()
    )


def ignored_keys(
    keys: str, support: Support, how: str, advice: str = "", **more: Any
) -> tuple[Row, ...]:
    return tuple(
        Row(key=key, support=support, how=how, advice=advice, **more) for key in keys.split()
    )
