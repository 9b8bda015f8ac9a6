"""The JSON of a snapshot's parts: the same bytes for equal values, and never a null."""

import json

Object = dict[str, object]

_ENCODER = json.JSONEncoder(sort_keys=True, separators=(",", ":"), allow_nan=False)


def encode(value: Object) -> str:
    return _ENCODER.encode(value)


def without_nulls(**fields: object) -> Object:
    # Lua's cjson decodes null to a true value, so what is absent is left out.
    return {name: value for name, value in fields.items() if value is not None}
