"""Builds `canary`."""

from fairkeel.model.encoding import Object, without_nulls
from fairkeel.model.field import Field
from fairkeel.model.filters.context import Context
from fairkeel.model.filters.cookies import parse_cookie_name
from fairkeel.model.keys import parse_header_name
from fairkeel.model.problem import quoted
from fairkeel.model.regex import parse_regex


def build(field: Field, context: Context) -> Object | None:
    if not field.is_mapping:
        field.error("must name a backend, as in {backend: next, weight: 10}")
        return None
    weight, total = field["weight"].read(int, 0), field["weightTotal"].read(int, 100)
    if weight > total and field["weightTotal"].is_sound:
        field["weight"].error(f"must be at most weightTotal ({total}), which is every request")
    return without_nulls(
        backend=context.backend(field["backend"]),
        cookie=field["cookie"].read(parse_cookie_name, None),
        weight=weight,
        total=total,
        **_header_rule(field),
    )


def _header_rule(field: Field) -> Object:
    header = field["header"].read(lambda text: parse_header_name(text.strip()), None)
    value = field["headerValue"].read(_parse_header_value, None)
    pattern = field["headerPattern"].read(parse_regex, None)
    if not header:
        for name in ("headerValue", "headerPattern"):
            if field[name].is_given and field["header"].is_sound:
                field[name].warn('has no effect without "header"')
        return {}
    if value and pattern:
        field["headerPattern"].warn('has no effect beside "headerValue"')
    return {"header": header, "value": value, "pattern": None if value else pattern}


def _parse_header_value(text: str) -> str:
    if not (value := text.strip()) or not value.isprintable():
        raise ValueError(f"{quoted(text)} can never match; write some text, on one line")
    return value
