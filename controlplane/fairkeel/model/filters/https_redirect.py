"""`httpsRedirect`: sends plain requests to the same URL over https."""

from fairkeel.model.encoding import Object
from fairkeel.model.field import Field
from fairkeel.model.filters.context import Context


def build(field: Field, context: Context) -> Object | None:
    return {
        "status": field["status"].read(int, 308),
        "needs_certificate": field["when"].choice("always") == "certificate",
        "keeps_slash": field["keepTrailingSlash"].choice(True),
    }
