from fairkeel.model.encoding import Object
from fairkeel.model.field import Field
from fairkeel.model.filters.context import Context


def build(field: Field, context: Context) -> Object | None:
    field.error("not built yet")
    return None
