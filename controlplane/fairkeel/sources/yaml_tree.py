"""YAML text to plain values that remember their lines, within limits.

It is built from parser events, so that a limit stops the work as soon as it is passed and an
alias is counted at its full size without being copied.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from ruamel.yaml import events as yaml

from fairkeel.model.field import FieldPath, format_path
from fairkeel.model.problem import Problem, quoted
from fairkeel.sources.yaml_syntax import UnreadableError, events

MAX_DEPTH = 20
MAX_NODES = 200_000
MAX_VALUE_LENGTH = 2_048
MAX_CHARACTERS = 4 << 20

# YAML 1.2's core schema, in which `no`, `12:30` and `2024-01-01` are text.
_WORDS: dict[str, object] = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
}
_NUMBER = re.compile(
    r"(?P<decimal>[-+]?[0-9]+)|(?P<based>0o[0-7]+|0x[0-9a-fA-F]+)"
    r"|(?P<float>[-+]?(?:\.[0-9]+|[0-9]+(?:\.[0-9]*)?)(?:[eE][-+]?[0-9]+)?)"
    r"|(?P<special>[-+]?\.(?:inf|Inf|INF)|\.(?:nan|NaN|NAN))"
)
_TEXT_TAG = "tag:yaml.org,2002:str"


@dataclass(slots=True)
class Node:
    value: Any
    line: int
    # By key or index, each with the line on which its entry starts.
    children: dict[str | int, tuple[int, "Node"]] = field(default_factory=dict)
    spelling: str = ""  # a scalar as it was written

    def line_of(self, path: FieldPath) -> int:
        """The line of a field or, if it is missing, of the nearest one that holds it."""
        line, node = self.line, self
        for step in path:
            if step not in node.children:
                break
            line, node = node.children[step]
        return line


def read_tree(text: str, source: str) -> tuple[Node | None, list[Problem]]:
    """The document, unless there is none to check, and the errors in its YAML."""
    composer = _Composer(events(text), source)
    try:
        return composer.document(), composer.problems
    except UnreadableError as error:
        return None, [*composer.problems, Problem("error", source, error.line, "", str(error))]


class _Composer:
    def __init__(self, stream: Iterator[Any], source: str) -> None:
        self.problems: list[Problem] = []
        self._stream = stream
        self._source = source
        self._anchors: dict[str, tuple[Node, int, int, int]] = {}  # nodes, characters, height
        self._nodes = 0
        self._characters = 0
        self._deepest = 0

    def document(self) -> Node:
        root = None
        for event in self._stream:
            if not isinstance(event, yaml.DocumentStartEvent):
                continue
            if root is not None:
                self._error(_line(event), (), "a second YAML document starts here; keep only one")
                break
            root = self._node(next(self._stream), (), 1)
        if root is None or root.value is None:
            raise UnreadableError(None, "the file is empty; it needs version, routes and backends")
        return root

    def _node(self, event: Any, path: FieldPath, depth: int) -> Node:
        if isinstance(event, yaml.AliasEvent):
            return self._alias(event, path, depth)
        if event.anchor is None:
            return self._content(event, path, depth)

        nodes, characters, deepest = self._nodes, self._characters, self._deepest
        self._deepest = depth
        node = self._content(event, path, depth)
        size = (self._nodes - nodes, self._characters - characters, self._deepest - depth)
        # Only now that it is complete, so that nothing can contain itself.
        self._anchors[event.anchor] = (node, *size)
        self._deepest = max(deepest, self._deepest)
        return node

    def _alias(self, event: Any, path: FieldPath, depth: int) -> Node:
        line, spelling = _line(event), f"*{event.anchor}"
        if event.anchor in self._anchors:
            node, nodes, characters, height = self._anchors[event.anchor]
            self._count(line, nodes, characters, depth + height)
            return node
        if not spelling.startswith("*."):
            raise UnreadableError(line, f"the alias {quoted(spelling)} has no anchor before it")
        self._error(line, path, f'YAML reads "*" as an alias; quote it: {quoted(spelling)}')
        self._count(line, 1, len(spelling), depth)
        return Node(spelling, line, spelling=spelling)

    def _content(self, event: Any, path: FieldPath, depth: int) -> Node:
        line, tag = _line(event), event.tag
        is_scalar = isinstance(event, yaml.ScalarEvent)
        self._count(line, 1, len(event.value) if is_scalar else 0, depth)
        if tag is not None and not (is_scalar and tag == _TEXT_TAG):
            self._error(line, path, f"the YAML tag {quoted(tag)} is not supported")

        if isinstance(event, yaml.MappingStartEvent):
            return self._mapping(line, path, depth)
        if not is_scalar:
            return self._sequence(line, path, depth)
        text = event.value
        if len(text) > MAX_VALUE_LENGTH:
            raise UnreadableError(line, f"a value is longer than {MAX_VALUE_LENGTH:,} characters")
        is_text = event.style or tag == _TEXT_TAG
        return Node(text if is_text else _resolve(text), line, spelling=text)

    def _sequence(self, line: int, path: FieldPath, depth: int) -> Node:
        node = Node([], line)
        while not isinstance(event := next(self._stream), yaml.SequenceEndEvent):
            index = len(node.value)
            item = self._node(event, (*path, index), depth + 1)
            node.value.append(item.value)
            node.children[index] = (_line(event), item)
        return node

    def _mapping(self, line: int, path: FieldPath, depth: int) -> Node:
        children: dict[str | int, tuple[int, Node]] = {}
        merge_key = None
        while not isinstance(event := next(self._stream), yaml.MappingEndEvent):
            key_line = _line(event)
            name = self._key(event, path, depth + 1)
            child = self._node(next(self._stream), (*path, name), depth + 1)
            if name in children:
                message = f"given twice; the first is on line {children[name][0]}"
                self._error(key_line, (*path, name), message)
                continue
            children[name] = (key_line, child)
            if name == "<<" and not getattr(event, "style", None):
                merge_key = name

        if merge_key:
            for inherited in self._merged(*children.pop(merge_key), path):
                for step, entry in inherited.children.items():
                    children.setdefault(step, entry)
        return Node({step: child.value for step, (_, child) in children.items()}, line, children)

    def _key(self, event: Any, path: FieldPath, depth: int) -> str:
        key = self._node(event, path, depth)
        if isinstance(key.value, dict | list):
            message = "a key must be text; quote it, or look for an unfilled {{ template }}"
            raise UnreadableError(_line(event), message)
        if not isinstance(key.value, str):
            message = f"a key must be text; quote it: {quoted(key.spelling)}"
            self._error(_line(event), (*path, key.spelling), message)
        return key.spelling

    def _merged(self, line: int, node: Node, path: FieldPath) -> list[Node]:
        is_list = isinstance(node.value, list)
        mappings = [item for _, item in node.children.values()] if is_list else [node]
        if all(isinstance(mapping.value, dict) for mapping in mappings):
            return mappings
        self._error(line, path, '"<<" merges a mapping or a list of mappings, and nothing else')
        return []

    def _count(self, line: int, nodes: int, characters: int, depth: int) -> None:
        self._nodes += nodes
        self._characters += characters
        self._deepest = max(self._deepest, depth)
        if depth > MAX_DEPTH:
            raise UnreadableError(line, f"nested more than {MAX_DEPTH} levels deep")
        if self._nodes > MAX_NODES:
            raise UnreadableError(
                line, f"more than {MAX_NODES:,} keys and values, with aliases expanded"
            )
        if self._characters > MAX_CHARACTERS:
            raise UnreadableError(
                line, f"more than {MAX_CHARACTERS:,} characters, with aliases expanded"
            )

    def _error(self, line: int, path: FieldPath, message: str) -> None:
        self.problems.append(Problem("error", self._source, line, format_path(path), message))


def _line(event: Any) -> int:
    return int(event.start_mark.line) + 1


def _resolve(text: str) -> object:
    number = _NUMBER.fullmatch(text)
    match number and number.lastgroup:
        case "decimal":
            return int(text)
        case "based":
            return int(text, 0)
        case "float":
            return float(text)
        case "special":
            return float(text.replace(".", ""))
    return _WORDS.get(text, text)
