"""`hsts`: tells browsers to come back over https only."""

from fairkeel.model.encoding import Object
from fairkeel.model.field import Field
from fairkeel.model.filters.context import Context
from fairkeel.model.units import parse_duration

_YEAR_S = parse_duration("365d")


def build(field: Field, context: Context) -> Object | None:
    max_age = int(field["maxAge"].read(parse_duration, _YEAR_S))
    has_subdomains = field["includeSubdomains"].choice(True)
    directives = [f"max-age={max_age}"]
    if has_subdomains:
        directives.append("includeSubDomains")
    if field["preload"].choice(False):
        directives.append("preload")
        if max_age < _YEAR_S or not has_subdomains:
            field["preload"].warn("preload lists want includeSubdomains and a maxAge from 365d")
    return {"header": "; ".join(directives)}
