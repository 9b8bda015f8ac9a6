"""A text that is given in the configuration as NAME, or in a file as NAMEFile."""

from collections.abc import Callable
from typing import TypeVar

from fairkeel.model.field import Field
from fairkeel.model.filters.context import Context
from fairkeel.model.problem import SECRET

MAX_TEXT_BYTES = 1 << 20

T = TypeVar("T")

# A value, and what is doubtful about it.
Parse = Callable[[str], tuple[T, tuple[str, ...]]]


def read_inline_or_file(field: Field, name: str, context: Context, parse: Parse[T]) -> T | None:
    """A list stands for its lines. No message quotes the text, which may be secret."""
    inline, file = field[name], field[f"{name}File"]
    if inline.is_given and file.is_given:
        file.error(f'give "{name}" or "{name}File", not both')
        return None
    if not (inline.is_given or file.is_given):
        if inline.is_readable and file.is_readable:
            field.error(f'needs "{name}" or "{name}File"')
        return None

    def read(value: str) -> tuple[T, tuple[str, ...]]:
        if inline.is_given:
            text = "\n".join(line.read(str, "") for line in inline.one_or_many())
        elif value and value.isprintable() and not SECRET.search(value) and "-----" not in value:
            text = context.read_file(value)
        else:
            raise ValueError(f'must be the path of a file; its content would go in "{name}"')
        if len(text) > MAX_TEXT_BYTES:
            raise ValueError(f"is larger than {MAX_TEXT_BYTES >> 20} MiB")
        return parse(text)

    given = inline if inline.is_given else file
    result = given.read(read, None) if given.is_sound else None
    for doubt in result[1] if result else ():
        given.warn(doubt)
    return result[0] if result else None
