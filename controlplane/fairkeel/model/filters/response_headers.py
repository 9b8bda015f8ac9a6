"""`responseHeaders`: sets or removes headers on the way to the client."""

from fairkeel.model.encoding import Object
from fairkeel.model.field import Field
from fairkeel.model.filters.context import Context
from fairkeel.model.filters.header_map import build_header_map


def build(field: Field, context: Context) -> Object | None:
    spec = build_header_map(field, {})
    for name in field.names() if spec else ():
        if "_" in name:
            field[name].warn('nginx reads each "_" in the name of a response header as "-"')
    return spec
