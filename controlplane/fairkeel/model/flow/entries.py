"""Builds the entries of a schema's `match`."""

import re
from collections.abc import Callable
from typing import TypeVar
from unicodedata import is_normalized

from fairkeel.model.config import Entry
from fairkeel.model.field import Field
from fairkeel.model.flow.headers import build_header_tests
from fairkeel.model.matching import parse_route_host, parse_route_path
from fairkeel.model.networks import parse_network
from fairkeel.model.problem import quoted
from fairkeel.model.regex import parse_regex

T = TypeVar("T")

# nginx answers 400 to a method with anything else in it.
_METHOD = re.compile(r"[A-Za-z_-]{1,32}")
_DEEPEST_NOT = 4


def build_entry(field: Field, depth: int = 0) -> Entry:
    negated = None
    if field["not"].is_given and depth == _DEEPEST_NOT:
        field["not"].error(f'"not" may be nested at most {_DEEPEST_NOT} deep')
    elif field["not"].is_given:
        negated = build_entry(field["not"], depth + 1)

    for item in field["pathPrefix"].one_or_many():
        if item.read(str, "").endswith("*"):
            item.warn('this "*" matches only itself; a prefix already covers everything below it')
    _check_accents(field)
    return Entry(
        methods=_set_of(field["methods"], _parse_method),
        hosts=_set_of(field["hosts"], _parse_host),
        prefixes=_set_of(field["pathPrefix"], _parse_prefix),
        path_regex=field["pathRegex"].read(parse_regex, None),
        ranges=_set_of(field["sourceRanges"], parse_network),
        headers=build_header_tests(field["headers"]),
        negated=negated,
    )


def _check_accents(entry: Field) -> None:
    # Only a warning, since some clients do send this form.
    fields = [entry["pathPrefix"], entry["pathRegex"]]
    for name in entry["headers"].names():
        test = entry["headers"][name]
        fields += [test["contains"], test["regex"]] if test.is_mapping else [test]
    for item in (item for field in fields for item in field.one_or_many()):
        if not is_normalized("NFC", text := item.read(str, "")):
            item.warn(
                f"{text[:80]!a} is not in Unicode's composed form (NFC), which most clients send, "
                "and is compared byte for byte; type it again"
            )


def _set_of(field: Field, parse: Callable[[str], T]) -> frozenset[T] | None:
    return field.read_set(parse) if field.is_given else None


def _parse_method(text: str) -> str:
    if text == "*":
        raise ValueError('to match any method, leave "methods" out')
    if not _METHOD.fullmatch(text):
        raise ValueError(f"{quoted(text)} is not one method; list them like [GET, POST]")
    return text.upper()


def _parse_host(text: str) -> str:
    if text in ("", "*"):
        raise ValueError('to match any host, leave "hosts" out')
    return parse_route_host(text)


def _parse_prefix(text: str) -> str:
    return parse_route_path(text).removesuffix("/")
