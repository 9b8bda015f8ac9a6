"""Values in the JSON that proxies write. Anything else raises ValueError."""

from collections.abc import Callable
from typing import Any, TypeVar

_Value = TypeVar("_Value")


def read_object(value: object) -> dict[str, Any]:
    if value is None or value == []:  # Lua has one empty table for both kinds.
        return {}
    if not isinstance(value, dict):
        raise ValueError("not an object")
    return value


def read_map(value: object, read: Callable[[object], _Value]) -> dict[str, _Value]:
    return {name: read(each) for name, each in read_object(value).items()}


def read_count(value: object, most: int = 2**53 - 1) -> int:
    if type(value) is not int or not 0 <= value <= most:
        raise ValueError("not a count")
    return value
