"""YAML text to parser events, with syntax errors put into words that say what to do."""

import re
from collections.abc import Iterator
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.reader import ReaderError

from fairkeel.model.problem import quoted, shortened

_UNQUOTED_IPV6 = re.compile(
    r"""(?:^|(?<=[\s,\[]))(?:\[[0-9a-fA-F.]*:[0-9a-fA-F:.]*\]:[0-9]+|::[0-9a-fA-F:.]+)"""
)
_FALSE_SPACE = re.compile("[^#\"']*[\u00a0\u2007\u202f]")


class UnreadableError(Exception):
    """The text cannot be read past this line."""

    def __init__(self, line: int | None, message: str) -> None:
        super().__init__(message)
        self.line = line


def events(text: str) -> Iterator[Any]:
    # The C parser is much faster, but it refuses `[127.0.0.1:9001]`, which YAML 1.2 allows.
    yaml = YAML(typ="safe", pure=True)
    line = 1
    try:
        for event in yaml.parse(text):
            line = event.end_mark.line + 1
            yield event
    except ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        message = f"the control character U+{error.character:04X} is not allowed in YAML"
        raise UnreadableError(line, message) from None
    except MarkedYAMLError as error:
        raise _explain(error, text) from None
    except (AssertionError, ValueError, OverflowError):
        # How the library meets an unknown %YAML version, or an escape beyond Unicode.
        raise UnreadableError(
            line, "not valid YAML: a bad escape or directive on or after this line"
        ) from None


def _explain(error: MarkedYAMLError, text: str) -> UnreadableError:
    lines = text.splitlines()
    index = min(error.problem_mark.line, len(lines) - 1)
    line, problem = lines[index], str(error.problem)
    column = error.problem_mark.column

    if "\t" in line[: column + 1]:
        message = "this line has a tab; use spaces"
    elif suspects := [n for n in range(index + 1) if _FALSE_SPACE.match(lines[n])]:
        # The parser takes it for a letter, and may only stumble some lines later.
        index, message = suspects[0], "this line has a non-breaking space; use a plain one"
    elif address := _UNQUOTED_IPV6.search(line, 0, column + 80):
        message = f"an IPv6 address needs quotes here; quote it: {quoted(address[0])}"
    elif error.context == "while scanning an alias":
        message = 'YAML reads "*" as an alias; quote it'
    else:
        message = f"not valid YAML at column {column + 1}: {_in_plain_words(problem)}"
        if error.context_mark and error.context_mark.line < index:
            message += f" ({error.context} that starts on line {error.context_mark.line + 1})"
    return UnreadableError(index + 1, message)


def _in_plain_words(problem: str) -> str:
    if problem.startswith("expected <block end>"):
        return "this does not line up with what is above it; check indentation, dashes and quotes"
    if problem == "mapping values are not allowed here":
        return 'unexpected ":"; check the indentation, and that the line above has its ": "'
    return shortened(problem.replace("'<stream end>'", "the end of the file"))
