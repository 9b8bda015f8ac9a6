"""`deny`: client addresses that a route refuses."""

from fairkeel.model.encoding import Object
from fairkeel.model.field import Field
from fairkeel.model.filters.address_list import read_ranges
from fairkeel.model.filters.context import Context


def build(field: Field, context: Context) -> Object | None:
    ranges = read_ranges(field)
    return {"ranges": ranges} if ranges else None
