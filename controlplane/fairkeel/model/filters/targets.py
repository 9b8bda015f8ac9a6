"""Fields that are either a value or a mapping with the value under `to`."""

from collections.abc import Callable
from typing import TypeVar

from fairkeel.model.field import Field

T = TypeVar("T")


def target_of(field: Field) -> Field:
    return field["to"] if field.is_mapping else field


def read_text(field: Field, parse: Callable[[str], T], example: str) -> T | None:
    """For text whose schema lets `true` through, as it must allow `false`."""

    def parse_text(text: object) -> T:
        if not isinstance(text, str) or not text.strip():
            raise ValueError(f'needs text such as "{example}", or false for none')
        return parse(text.strip())

    return field.read(parse_text, None)
