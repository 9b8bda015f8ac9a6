"""The statuses whose answers are replaced, and who supplies the pages."""

from fairkeel.model.encoding import Object
from fairkeel.model.field import Field
from fairkeel.model.filters import request_headers
from fairkeel.model.filters.context import Context

# They are about the client's own request, and would get a part of the page, or none.
WITHHELD = (
    *("Authorization", "Content-Type", "Content-Encoding", "Range", "If-Range", "If-Match"),
    *("If-None-Match", "If-Modified-Since", "If-Unmodified-Since"),
)
_REFUSED = {name.lower() for name in (*WITHHELD, "X-Code", "X-Original-URI")}


def build(field: Field, context: Context) -> Object | None:
    if field.choice(False) is True:
        field.error('needs a mapping such as "{backend: errors, statuses: [404, 503]}"')
        return None
    statuses = sorted(field["statuses"].read_set(int))
    headers = request_headers.build(field["headers"], context)
    for name in field["headers"].names():
        if name.strip().lower() in _REFUSED:
            field["headers"][name].error("this header cannot be set in the request for a page")
    spec: Object = {"statuses": statuses}
    if field["backend"].is_given:
        spec |= {"backend": context.backend(field["backend"])} | (headers or {})
    elif headers and field.is_sound:
        field["headers"].error('these are sent to "backend", which is missing')
    return spec if statuses else None
