"""Guesses which name a misspelt one stands for."""

from collections.abc import Iterable
from difflib import get_close_matches
from unicodedata import normalize

from fairkeel.model.problem import quoted

_SHORTEST_ABBREVIATION = 4


def closest(word: str, names: Iterable[str], *, likeness: float = 0.75) -> str | None:
    """The name nearest to `word`, ignoring case and separators, if any is near enough."""
    by_letters = {_letters(name): name for name in names}
    letters = _letters(word)
    matches = get_close_matches(letters, by_letters, n=1, cutoff=likeness)
    if not matches and len(letters) >= _SHORTEST_ABBREVIATION:
        matches = [name for name in by_letters if name.startswith(letters)]
    return by_letters[matches[0]] if matches else None


def did_you_mean(name: str | None) -> str:
    return "" if name is None else f"; did you mean {quoted(name)}?"


def one_of(names: Iterable[object]) -> str:
    *others, last = map(str, names)
    return f"{', '.join(others)} or {last}" if others else last


def _letters(name: str) -> str:
    return normalize("NFKC", name).casefold().replace("_", "").replace("-", "").replace(" ", "")
