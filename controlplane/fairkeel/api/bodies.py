"""Reads a request's JSON body, and names the field that is wrong with it."""

import json
from collections.abc import Iterable
from typing import Any

from aiohttp import web
from jsonschema import ValidationError

from fairkeel.api.openapi import body_validator
from fairkeel.model.problem import quoted, shortened
from fairkeel.model.spelling import closest, did_you_mean, one_of
from fairkeel.model.units import parse_duration

MAX_BODY_BYTES = 1 << 20

_TYPE_NAMES = {
    "object": "an object",
    "array": "an array",
    "string": "a string",
    "integer": "a whole number",
    "number": "a number",
}


class BadField(Exception):
    def __init__(self, field: str, message: str) -> None:
        self.field = field or "body"
        super().__init__(f"{self.field}: {message}")


async def read_body(request: web.Request) -> Any:
    """The body, which is valid by the route's schema in the OpenAPI document."""
    # A browser sends this type to another origin only with a consent that is never given here.
    if request.content_type != "application/json":
        raise web.HTTPUnsupportedMediaType(text="Content-Type must be application/json")
    try:
        body = json.loads(await request.read())
        fault = next(body_validator(request.method, request.path).iter_errors(body), None)
    except web.HTTPRequestEntityTooLarge:
        message = f"body: larger than {MAX_BODY_BYTES} bytes"
        raise web.HTTPRequestEntityTooLarge(MAX_BODY_BYTES, text=message) from None
    except json.JSONDecodeError as error:
        raise BadField("", f"not JSON: {error}") from None
    except (ValueError, RecursionError, web.RequestPayloadError):
        raise BadField("", "not readable as JSON") from None
    if fault:
        raise _explain(fault)
    return body


def duration_s(field: str, text: str, least: str, most: str) -> float:
    try:
        seconds = parse_duration(text)
    except ValueError as error:
        raise BadField(field, str(error)) from None
    if not parse_duration(least) <= seconds <= parse_duration(most):
        raise BadField(field, f"{quoted(text)} is not from {least} to {most}")
    return seconds


def _explain(error: ValidationError) -> BadField:
    schema: Any = error.schema
    value: Any = error.instance
    path = list(error.absolute_path)
    match error.validator:
        case "additionalProperties":
            known = schema["properties"]
            name = next(name for name in value if name not in known)
            advice = did_you_mean(closest(shortened(name), known)) or f"; expected {one_of(known)}"
            return BadField(_field([*path, name]), f"unknown field{advice}")
        case "required":
            name = next(name for name in schema["required"] if name not in value)
            return BadField(_field([*path, name]), "this required field is missing")
        case "minItems" | "minProperties" | "minLength":
            return BadField(_field(path), "must not be empty")
        case "maxLength":
            return BadField(_field(path), f"is longer than {schema['maxLength']} characters")
        case "enum":
            expected = one_of(map(json.dumps, schema["enum"]))
        case _:
            expected = _TYPE_NAMES[schema["type"]]
            if "minimum" in schema:
                expected += f" from {schema['minimum']} to {schema['maximum']}"
            if "examples" in schema:
                expected += f" like {quoted(schema['examples'][0])}"
    return BadField(_field(path), f"must be {expected}, not {shortened(json.dumps(value))}")


def _field(path: Iterable[str | int]) -> str:
    steps = (f"[{step}]" if isinstance(step, int) else f".{shortened(step)}" for step in path)
    return "".join(steps).removeprefix(".")
