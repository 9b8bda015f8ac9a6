"""The OpenAPI document, whose schemas are also the ones that requests are held to."""

from functools import cache
from importlib.resources import files
from typing import Any

from jsonschema import Draft202012Validator
from ruamel.yaml import YAML


@cache
def document() -> Any:
    text = (files("fairkeel") / "conf" / "openapi.yaml").read_text(encoding="utf-8")
    return YAML(typ="safe").load(text)


@cache
def body_validator(method: str, path: str) -> Draft202012Validator:
    body = document()["paths"][path][method.lower()]["requestBody"]
    schema = body["content"]["application/json"]["schema"]
    return Draft202012Validator({**schema, "components": document()["components"]})
