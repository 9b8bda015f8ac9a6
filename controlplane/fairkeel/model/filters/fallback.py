"""The backend that stands in for one with no usable endpoint."""

from fairkeel.model.encoding import Object
from fairkeel.model.field import Field
from fairkeel.model.filters.context import Context


def build(field: Field, context: Context) -> Object | None:
    if field.choice(False) is True:
        field.error("must be a name from backends")
        return None
    return {"backend": context.backend(field)}
