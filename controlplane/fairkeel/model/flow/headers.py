"""Builds the tests that a `match` entry makes on headers."""

import re

from fairkeel.model.config import HeaderTest
from fairkeel.model.field import Field
from fairkeel.model.keys import parse_header_name
from fairkeel.model.problem import quoted
from fairkeel.model.regex import parse_regex

# Surrogates have no UTF-8 form, and a proxy could not decode a snapshot that held one.
_UNSENDABLE = re.compile(r"[\x00-\x08\x0a-\x1f\x7f\ud800-\udfff]")


def build_header_tests(field: Field) -> tuple[HeaderTest, ...]:
    tests: dict[str, HeaderTest] = {}
    for spelling in field.names():
        item = field[spelling]
        name = spelling.lower()
        if name in tests:
            item.error("this header is already given; letter case makes no difference in its name")
        try:
            parse_header_name(spelling)
        except ValueError as error:
            item.error(str(error))
        tests[name] = _test(name, item)
    return tuple(tests[name] for name in sorted(tests))


def _test(name: str, field: Field) -> HeaderTest:
    if not field.is_mapping:
        return HeaderTest(name, equals=field.read_set(_parse_value))
    if field.is_sound and len(field.names()) != 1:
        field.error("give exactly one of contains, regex and present")
    contains = field["contains"]
    return HeaderTest(
        name,
        contains=contains.read_set(_parse_member) if contains.is_given else None,
        regex=field["regex"].read(parse_regex, None),
        present=field["present"].read(bool, None),
    )


def _parse_value(text: str) -> str:
    if _UNSENDABLE.search(text):
        raise ValueError(f"{quoted(text)} has a character that no header can hold")
    if text != text.strip(" \t"):
        raise ValueError(f"{quoted(text)} can never match, as spaces around a value are dropped")
    return text


def _parse_member(text: str) -> str:
    if "," in text:
        raise ValueError(
            f"{quoted(text)} can never match, as the header is split at commas; "
            "for any of several members, write a list"
        )
    if not text:
        raise ValueError("a member cannot be empty")
    return _parse_value(text)
