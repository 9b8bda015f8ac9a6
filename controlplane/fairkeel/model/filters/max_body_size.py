"""The largest body that a route takes."""

from fairkeel.model.encoding import Object
from fairkeel.model.field import Field
from fairkeel.model.filters.context import Context
from fairkeel.model.units import LARGEST_BODY, parse_size


def build(field: Field, context: Context) -> Object | None:
    size = field.read(_parse, None)
    return None if size is None else {"bytes": size}


def _parse(value: str | int) -> int:
    if value is True:
        raise ValueError('must be a size, such as "8m", or 0 for no limit')
    size = parse_size(str(value).strip())
    if size > LARGEST_BODY:
        raise ValueError(f"must be at most {LARGEST_BODY >> 30}g; for no limit, write 0")
    return size
