"""Loads a configuration from a YAML file."""

from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from fairkeel.model.build import build
from fairkeel.model.config import Config
from fairkeel.model.field import format_path
from fairkeel.model.problem import Problem
from fairkeel.sources.yaml_tree import read_tree

MAX_BYTES = 4 << 20


@dataclass(frozen=True)
class Loaded:
    config: Config | None  # None exactly when one of the problems is an error
    problems: tuple[Problem, ...]


def load(path: Path) -> Loaded:
    content = read(path)
    return parse(content, str(path)) if isinstance(content, bytes) else content


def load_stream(stream: BinaryIO, source: str) -> Loaded:
    return parse(stream.read(MAX_BYTES + 1), source)


def read(path: Path) -> bytes | Loaded:
    """As much of the file as `parse` needs, or the failure to read it."""
    try:
        with path.open("rb") as stream:
            return stream.read(MAX_BYTES + 1)
    except OSError as error:
        return _refused(str(path), None, f"cannot read the file: {error.strerror}")


def parse(content: bytes, source: str) -> Loaded:
    if len(content) > MAX_BYTES:
        return _refused(source, None, f"the file is larger than {MAX_BYTES >> 20} MiB")
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        return _refused(source, line, "this is not UTF-8 text; save the file as UTF-8")

    tree, yaml_errors = read_tree(text, source)
    if tree is None:
        return Loaded(None, tuple(yaml_errors))
    config, findings = build(tree.value)
    problems = yaml_errors + [
        Problem(
            each.severity, source, tree.line_of(each.path), format_path(each.path), each.message
        )
        for each in findings
    ]
    problems.sort(key=lambda problem: problem.line or 0)
    return Loaded(None if yaml_errors else config, tuple(problems))


def _refused(source: str, line: int | None, message: str) -> Loaded:
    return Loaded(None, (Problem("error", source, line, "", message),))
