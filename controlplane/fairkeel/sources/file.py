"""Loads a configuration from a YAML file."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import BinaryIO

from fairkeel.model.build import build
from fairkeel.model.certificate_list import assign
from fairkeel.model.config import Config
from fairkeel.model.field import FieldPath, Finding, format_path
from fairkeel.model.problem import Problem
from fairkeel.sources.named_files import NamedFiles, Stamps
from fairkeel.sources.pairs import Pair, Paths, read_pair
from fairkeel.sources.yaml_tree import read_tree

MAX_BYTES = 4 << 20


@dataclass(frozen=True)
class Listing:
    """What it takes to read a file's certificates again, without parsing the file again."""

    source: str
    lines: Mapping[FieldPath, int]  # of its entries
    problems: tuple[Problem, ...]  # of its text alone


@dataclass(frozen=True)
class Loaded:
    config: Config | None  # None exactly when one of the problems is an error
    problems: tuple[Problem, ...]
    listing: Listing | None = field(default=None, compare=False)
    pairs: Mapping[Paths, Pair] = field(default_factory=dict, compare=False)
    named: Stamps = field(default_factory=dict, compare=False)  # the files that routes name
    content: bytes = field(default=b"", compare=False, repr=False)  # to parse when those change


def load(path: Path) -> Loaded:
    content = read(path)
    loaded = parse(content, str(path)) if isinstance(content, bytes) else content
    return with_certificates(loaded, path.parent, {})


def load_stream(stream: BinaryIO, source: str) -> Loaded:
    return with_certificates(parse(stream.read(MAX_BYTES + 1), source), Path(), {})


def read(path: Path) -> bytes | Loaded:
    """As much of the file as `parse` needs, or the failure to read it."""
    try:
        with path.open("rb") as stream:
            return stream.read(MAX_BYTES + 1)
    except OSError as error:
        return _refused(str(path), None, f"cannot read the file: {error.strerror}")


def parse(content: bytes, source: str) -> Loaded:
    """Reads the files that routes name, relative to `source`, but no certificates."""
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
    files = NamedFiles(Path(source).parent)
    config, findings = build(tree.value, files.read)
    placed = (_placed(each, source, tree.line_of(each.path)) for each in findings)
    problems = _by_line([*yaml_errors, *placed])
    if config is None or yaml_errors:
        return Loaded(None, problems, named=files.stamps, content=content)
    entries = [("certificates", index) for index in range(len(config.certificate_files))]
    listing = Listing(source, {entry: tree.line_of(entry) for entry in entries}, problems)
    return Loaded(config, problems, listing, named=files.stamps, content=content)


def with_certificates(loaded: Loaded, folder: Path, earlier: Mapping[Paths, Pair]) -> Loaded:
    """Reads the files that have changed since `earlier`. Their faults are only warnings."""
    config, listing = loaded.config, loaded.listing
    if not (config and listing):
        return replace(loaded, pairs=earlier)
    pairs, found, findings = {}, {}, []
    for index, entry in enumerate(config.certificate_files):
        paths = folder / entry.cert, folder / entry.key
        pair = pairs[paths] = read_pair(paths, earlier.get(paths, Pair()))
        if pair.certificate:
            found[index] = pair.certificate
        if pair.fault:
            result = "the last good certificate is kept" if pair.certificate else "it is not served"
            findings.append(Finding("warning", ("certificates", index), f"{pair.fault}; {result}"))
    config, doubts = assign(config, found, datetime.now(UTC))
    placed = (_placed(each, listing.source, listing.lines[each.path]) for each in findings + doubts)
    return replace(
        loaded, config=config, problems=_by_line([*listing.problems, *placed]), pairs=pairs
    )


def _placed(finding: Finding, source: str, line: int) -> Problem:
    return Problem(finding.severity, source, line, format_path(finding.path), finding.message)


def _by_line(problems: Iterable[Problem]) -> tuple[Problem, ...]:
    return tuple(sorted(problems, key=lambda problem: problem.line or 0))


def _refused(source: str, line: int | None, message: str) -> Loaded:
    return Loaded(None, (Problem("error", source, line, "", message),))
