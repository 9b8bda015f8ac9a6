"""YAML or JSON to plain values, typed as Kubernetes types them, within limits.

A cluster's manifests run to tens of megabytes, so this uses libyaml, which is some 30 times as fast
as the configuration file's parser, and is also the parser that Kubernetes' own was ported from.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import yaml

from fairkeel.sources.yaml_syntax import UnreadableError

MAX_BYTES = 128 << 20
MAX_DEPTH = 100
MAX_VALUES = 5_000_000
MAX_ALIASED = 4 << 20  # the characters that aliases stand for

UNRENDERED = "this is a template; render it first, as with `helm template`"

_MANIFEST_KEYS = {"apiVersion", "kind", "items", "metadata"}
_CONFIG_KEYS = {"version", "routes", "backends", "defaults"}
_MANIFEST_LINE = re.compile(rb'^apiVersion:|"apiVersion":', re.MULTILINE)
# JSON may spell a character as two escapes, which libyaml refuses.
_SURROGATES = re.compile(rb"(?<!\\)\\u(d[89ab][0-9a-f]{2})\\u(d[c-f][0-9a-f]{2})", re.IGNORECASE)

# YAML 1.1, in which `off` and `no` are not text.
_WORDS: dict[str, object] = {
    spelling: value
    for value, words in ((None, "~ null "), (True, "y yes on true"), (False, "n no off false"))
    for word in words.split(" ")
    for spelling in (word, word.title(), word.upper())
}
_NUMBER = re.compile(
    r"[-+]?(?:(?P<whole>0[xX][0-9a-fA-F_]+|0[oO][0-7_]+|0[bB][01_]+|[0-9][0-9_]*)"
    r"|(?:\.[0-9]+|[0-9]+\.?[0-9]*)(?:[eE][-+]?[0-9]+)?)"
)
_LONGEST_NUMBER = 100


class Mapping(dict[str, Any]):
    __slots__ = ("line", "lines", "repeated", "spellings")

    def __init__(self, line: int) -> None:
        self.line = line
        self.lines: dict[str, int] = {}  # by key
        self.spellings: dict[str, str] = {}  # of the numbers and booleans, by key
        self.repeated = ""  # the first key that is given twice; its last value is kept


def is_manifest(content: bytes) -> bool | None:
    """False for a configuration file, and None if nothing tells."""
    is_likely, depth, is_key = None, 0, True
    try:
        for count, event in enumerate(yaml.parse(content, yaml.CSafeLoader)):
            if depth == 1 and isinstance(event, yaml.NodeEvent):
                name = getattr(event, "value", None) if is_key else None
                if name in _CONFIG_KEYS:
                    return False
                is_likely, is_key = name in _MANIFEST_KEYS or is_likely, not is_key
            if isinstance(event, yaml.CollectionStartEvent):
                is_key, depth = is_key or depth == 0, depth + 1
            elif isinstance(event, yaml.CollectionEndEvent):
                depth -= 1
            elif getattr(event, "value", None) == "apiVersion":  # as in a bare list of objects
                is_likely = True
            if depth > MAX_DEPTH or count > 1000 or (is_likely and depth == 0):
                break
    except yaml.YAMLError:
        return is_likely or bool(_MANIFEST_LINE.search(content)) or None
    return is_likely


def documents(content: bytes) -> Iterator[tuple[int, Any]]:
    """Each with its first line. Raises UnreadableError, whose message quotes none of the text."""
    if len(content) > MAX_BYTES:
        raise UnreadableError(None, f"the file is larger than {MAX_BYTES >> 20} MiB; split it")
    content = _SURROGATES.sub(_joined, content)
    try:
        yield from _Composer(content).documents()
    except yaml.MarkedYAMLError as error:
        raise _explain(error, content) from None
    except yaml.reader.ReaderError as error:
        line = content.count(b"\n", 0, error.position) + 1
        raise UnreadableError(line, f"this is not UTF-8 text: {error.reason}") from None


def _joined(pair: re.Match[bytes]) -> bytes:
    return bytes.fromhex((pair[1] + pair[2]).decode()).decode("utf-16-be").encode()


def _explain(error: yaml.MarkedYAMLError, content: bytes) -> UnreadableError:
    last = error.problem_mark.line if error.problem_mark else 0
    first = error.context_mark.line if error.context_mark else last
    lines = content.split(b"\n", last + 1)[: last + 1]
    # A template's line can pass for a mapping, and trip the parser only on the next.
    for index in (first, last - 1, last):
        if 0 <= index < len(lines) and b"{{" in lines[index][:200]:
            return UnreadableError(index + 1, UNRENDERED)
    if lines[-1].lstrip(b" ").startswith(b"\t") and not content.startswith(b"{"):
        message = "this line has a tab; use spaces"
    elif "\u00a0".encode() in lines[-1][:200]:
        message = "this line has a non-breaking space; use a plain one"
    elif error.context == "while scanning an alias":
        message = 'YAML reads "*" as an alias; quote it'
    elif "<document start>" in str(error.problem):
        message = 'another document starts here; put a line with "---" before it'
    else:
        start = f" ({error.context} that starts on line {first + 1})" if first < last else ""
        message = f"not valid YAML or JSON: {error.problem}{start}"
    return UnreadableError(len(lines), message)


class _Composer:
    def __init__(self, content: bytes) -> None:
        self._next: Any = yaml.CSafeLoader(content).get_event
        self._anchors: dict[str, tuple[Any, int]] = {}  # each with its size in characters
        self._values = 0
        self._aliased = 0

    def documents(self) -> Iterator[tuple[int, Any]]:
        while event := self._next():
            if isinstance(event, yaml.NodeEvent):
                yield _line(event), self._value(event, 1)

    def _value(self, event: Any, depth: int) -> Any:
        self._values += 1
        if self._values > MAX_VALUES:
            message = f"more than {MAX_VALUES:,} keys and values; split the file"
            raise UnreadableError(_line(event), message)
        kind, aliased, value = type(event), self._aliased, None
        if kind is yaml.ScalarEvent:
            value, last = _resolve(event.value) if event.implicit[0] else event.value, event
        elif kind is yaml.AliasEvent:
            return self._alias(event)
        elif depth > MAX_DEPTH:
            raise UnreadableError(_line(event), f"nested more than {MAX_DEPTH} levels deep")
        elif kind is yaml.MappingStartEvent:
            value, last = self._mapping(_line(event), depth)
        else:
            value = []
            while type(last := self._next()) is not yaml.SequenceEndEvent:
                value.append(self._value(last, depth + 1))
        if event.anchor:  # Only now that it is complete, so that nothing can contain itself.
            size = last.end_mark.index - event.start_mark.index + self._aliased - aliased
            self._anchors[event.anchor] = value, size
        return value

    def _alias(self, event: Any) -> Any:
        if event.anchor not in self._anchors:
            message = 'YAML reads this "*" as an alias, which has no anchor before it; quote it'
            raise UnreadableError(_line(event), message)
        value, size = self._anchors[event.anchor]
        self._aliased += size
        if self._aliased > MAX_ALIASED:
            message = f"aliases stand for more than {MAX_ALIASED:,} characters"
            raise UnreadableError(_line(event), message)
        return value

    def _mapping(self, line: int, depth: int) -> tuple[Mapping, Any]:
        mapping, merged = Mapping(line), []
        while type(key := self._next()) is not yaml.MappingEndEvent:
            name = self._value(key, depth + 1)
            if isinstance(name, dict | list):
                raise UnreadableError(_line(key), UNRENDERED)
            name, event = getattr(key, "value", str(name)), self._next()
            value = self._value(event, depth + 1)
            if name == "<<" and not getattr(key, "style", None):
                merged += value if isinstance(value, list) else [value]
                continue
            if name in mapping:
                mapping.repeated = mapping.repeated or name
            mapping[name], mapping.lines[name] = value, _line(key)
            if isinstance(value, int | float):
                mapping.spellings[name] = getattr(event, "value", str(value).lower())
        for other in merged:
            _merge(mapping, other)
        return mapping, key


def _merge(mapping: Mapping, other: object) -> None:
    if not isinstance(other, Mapping):
        raise UnreadableError(mapping.line, '"<<" merges mappings, and nothing else')
    for name, value in other.items():
        if name not in mapping:
            mapping[name], mapping.lines[name] = value, other.lines[name]
            if name in other.spellings:
                mapping.spellings[name] = other.spellings[name]


def _line(event: Any) -> int:
    return int(event.start_mark.line) + 1


def _resolve(text: str) -> object:
    if len(text) <= _LONGEST_NUMBER and (number := _NUMBER.fullmatch(text)):
        digits = text.replace("_", "")
        if number["whole"]:
            with suppress(ValueError):
                return int(digits, 8 if re.fullmatch(r"[-+]?0[0-9]+", digits) else 0)
        with suppress(ValueError):
            return float(digits)
    return _WORDS.get(text, text)
