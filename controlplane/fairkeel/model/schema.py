"""Checks a document's shape against the JSON Schema, and says what is wrong in plain words."""

import json
from collections.abc import Iterator
from decimal import Decimal
from functools import cache
from importlib.resources import files
from typing import Any

from jsonschema import Draft202012Validator, ValidationError
from referencing import Registry
from referencing.jsonschema import DRAFT202012, Schema

from fairkeel.model.field import FieldPath, Report
from fairkeel.model.problem import quoted, shortened
from fairkeel.model.spelling import closest, did_you_mean, one_of

_Schema = dict[str, Any]
_MAIN_SCHEMA = "config.schema.json"

# What other proxies call our fields.
_SYNONYMS = {
    "host": "address",
    "url": "address",
    "hostname": "host",
    "tls": "certificates",
    "certificate": "cert",
    "certFile": "cert",
    "keyFile": "key",
    "retries": "retry",
    "tries": "attempts",
    "servers": "endpoints",
    "service": "backend",
    "upstream": "backend",
    "upstreams": "backends",
    "type": "pathType",
    "write": "send",
    "outlierDetection": "outlierEjection",
    "fall": "unhealthyAfter",
    "rise": "healthyAfter",
    "policy": "flowPolicy",
    "policies": "flowPolicies",
    "levels": "priorityLevels",
    "level": "priorityLevel",
    "priorityLevelConfiguration": "priorityLevel",
    "schemas": "flowSchemas",
    "shares": "nominalConcurrencyShares",
    "precedence": "matchingPrecedence",
    "distinguisherMethod": "fairBy",
    "rules": "match",
    "verbs": "methods",
    "path": "pathPrefix",
    "paths": "pathPrefix",
    "prefix": "pathPrefix",
    "regex": "pattern",
    "pattern": "regex",
    "budget": "uses",
    "budgets": "uses",
    "cost": "uses",
    "costs": "uses",
    "capacity": "limit",
    "weight": "share",
    "minimum": "min",
    "maximum": "max",
}

_TYPE_NAMES = {
    "object": "a mapping",
    "array": "a list",
    "string": "text",
    "integer": "a whole number",
    "number": "a number",
    "boolean": "true or false",
}


def check_schema(document: object, report: Report) -> None:
    for error in _validator().iter_errors(document):
        path = tuple(error.absolute_path)
        # One value can break several keywords; "type" comes first and says the most.
        if path not in report.rejected:
            for field, message in _explain(error, path):
                report.add("error", field, message)
            # A misspelt field is one mistake: nothing may be concluded from the real one's absence.
            if error.validator == "additionalProperties":
                for name in _misspelt_fields(error.instance, error.schema):
                    report.reject((*path, name))


@cache
def _validator() -> Draft202012Validator:
    conf = files("fairkeel") / "conf"
    names = [_MAIN_SCHEMA, *(f"filters/{it.name}" for it in (conf / "filters").iterdir())]
    schemas = {name: json.loads(conf.joinpath(name).read_text(encoding="utf-8")) for name in names}
    resources = ((name, DRAFT202012.create_resource(it)) for name, it in schemas.items())
    registry = Registry[Schema]().with_resources(resources).crawl()
    return Draft202012Validator(schemas[_MAIN_SCHEMA], registry=registry)


def _explain(error: ValidationError, path: FieldPath) -> Iterator[tuple[FieldPath, str]]:
    schema: Any = error.schema
    value: Any = error.instance
    match error.validator:
        case "additionalProperties" | "required" if spelling := _key_read_as_mapping(value, schema):
            yield path, f"YAML reads this as a mapping; remove the space: {quoted(spelling)}"
        case "additionalProperties":
            for name in value:
                if name not in schema["properties"]:
                    yield (*path, name), _unknown_field(name, value, schema)
        case "required":
            for name, message in _missing_fields(value, schema):
                yield (*path, name), message
        case "type":
            yield path, _wrong_type(value, schema)
        case "enum":
            yield path, _wrong_choice(value, schema["enum"])
        case "minimum" | "maximum":
            yield path, f"must be {_expected(schema)}, not {_describe(value)}"
        case "maxItems" | "maxProperties":
            yield path, f"has {len(value):,} entries; the most is {schema[error.validator]:,}"
        case _:
            yield path, shortened(error.message)


def _key_read_as_mapping(given: dict[str, object], schema: _Schema) -> str | None:
    if schema.get("title") == "flow key" and len(given) == 1:
        ((source, name),) = given.items()
        if source in ("header", "cookie", "query") and isinstance(name, str):
            return f"{source}:{name}"
    return None


def _misspelt_fields(given: Any, schema: Any) -> set[str]:
    unknown = (name for name in given if name not in schema["properties"])
    return {meant for name in unknown if (meant := _intended_field(name, given, schema))}


def _intended_field(name: str, given: dict[str, object], schema: _Schema) -> str | None:
    unused = [known for known in schema["properties"] if known not in given]
    return _SYNONYMS[name] if _SYNONYMS.get(name) in unused else closest(name, unused)


def _unknown_field(name: str, given: dict[str, object], schema: _Schema) -> str:
    if name.partition(":")[0] in schema["properties"]:
        return "unknown field; put a space after the colon"
    if intended := _intended_field(name, given, schema) or closest(name, schema["properties"]):
        return "unknown field" + did_you_mean(intended)
    return f"unknown field; expected {one_of(schema['properties'])}"


def _missing_fields(given: dict[str, object], schema: _Schema) -> Iterator[tuple[str, str]]:
    # A misspelt field is one mistake, and is reported where it stands.
    misspelt = _misspelt_fields(given, schema)
    for name in schema["required"]:
        if name not in given and name not in misspelt:
            choices = schema["properties"][name].get("enum", ())
            advice = f'; add "{name}: {choices[0]}"' if len(choices) == 1 else ""
            yield name, f"this required field is missing{advice}"


def _wrong_type(value: object, schema: _Schema) -> str:
    expected = _expected(schema)
    if value is None:
        advice = " (for an empty one, write [])" if schema["type"] == "array" else ""
        return f"has no value; it must be {expected}{advice}"
    if isinstance(value, bool) and "enabled" in schema.get("properties", ()):
        return f"must be a mapping, not {_describe(value)}; write {{enabled: {_describe(value)}}}"
    if schema.get("title") == "duration" and type(value) in (int, float):
        return f"{_describe(value)} has no unit; a duration is written like 5s or 250ms"
    if schema.get("title") == "header value" and isinstance(value, int | float):
        # Its spelling is lost by now: 007 has become 7, and 1.10 has become 1.1.
        may_test = isinstance(value, bool) and "object" in schema["type"]
        advice = f", or write {{present: {_describe(value)}}}" if may_test else ""
        return f"a header's value is text, but YAML reads {_describe(value)}; quote it{advice}"
    if schema.get("writeOnly") and isinstance(value, str):  # It may hold a password.
        return f"must be {expected}, not text"
    return f"must be {expected}, not {_describe(value)}{_quoting_advice(value, schema)}"


def _quoting_advice(value: object, schema: _Schema) -> str:
    match value, schema["type"]:
        case str(text), "integer" if text.isdecimal():
            return "; remove the quotes"
        case str(text), "number" if text.replace(".", "", 1).isdecimal():
            return "; remove the quotes"
        case [str(text)], "string" | ["string", *_] if text.count(":") > 1:
            return f"; quote an IPv6 address, like {quoted(f'[{text}]')}"
        case int() | float(), "string" if not schema.keys() & {"enum", "examples"}:
            return "; quote it"
        case str() | dict(), "array" if "maxItems" in schema:
            return "; put it in [...]"
    return ""


def _wrong_choice(value: object, choices: list[object]) -> str:
    if isinstance(value, str) and (intended := closest(value, map(str, choices))):
        return f"unknown value {quoted(value)}" + did_you_mean(intended)
    return f"this version of Fairkeel does not support {_describe(value)}; use {one_of(choices)}"


def _expected(schema: _Schema) -> str:
    if "enum" in schema:
        return one_of(schema["enum"])
    types = [schema["type"]] if isinstance(schema["type"], str) else schema["type"]
    names = [_TYPE_NAMES[name] for name in types]
    if "examples" in schema:
        names[0] += f" like {quoted(schema['examples'][0])}"
    if "minimum" in schema:
        names[0] += f" from {Decimal(str(schema['minimum'])):f}"
    if "maximum" in schema:
        names[0] += f" to {schema['maximum']}"
    return one_of(names)


def _describe(value: object) -> str:
    match value:
        case dict():
            return "a mapping"
        case list():
            return "a list"
        case str():
            return quoted(value)
    return shortened(json.dumps(value))
