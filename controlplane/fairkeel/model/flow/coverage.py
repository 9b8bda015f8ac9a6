"""Proves facts about which requests `match` entries match.

False only means that no proof was found. Regular expressions are compared as text.
"""

from bisect import bisect_right
from collections.abc import Callable, Iterable
from typing import TypeVar

from fairkeel.model.config import Entry, HeaderTest, Network

T = TypeVar("T")


class _Stems:
    """The texts that start with one of some stems. Each kind of list is spelt so as to be one."""

    def __init__(self, stems: Iterable[str]) -> None:
        self.stems: list[str] = []  # sorted, and none starts with another
        for stem in sorted(stems):
            if not (self.stems and stem.startswith(self.stems[-1])):
                self.stems.append(stem)

    def includes(self, other: "_Stems") -> bool:
        return all(map(self._holds, other.stems))

    def overlaps(self, other: "_Stems") -> bool:
        return any(map(self._holds, other.stems)) or any(map(other._holds, self.stems))

    def _holds(self, text: str) -> bool:
        after = bisect_right(self.stems, text)
        return after > 0 and text.startswith(self.stems[after - 1])


class Requests:
    """The requests that one entry matches."""

    def __init__(self, entry: Entry) -> None:
        self._lists = (
            _stems(entry.methods, lambda method: f"{method} "),
            _stems(entry.hosts, _spell_host),
            _stems(entry.prefixes, lambda prefix: prefix and f"{prefix}/"),
            _stems(entry.ranges, _spell_network),
        )
        self._path_regex = entry.path_regex
        self._headers = {test.name: test for test in entry.headers}
        self._negated = None if entry.negated is None else Requests(entry.negated)

        self.has_empty_list = any(not each.stems for each in self._lists) or any(
            frozenset() in (test.equals, test.contains) for test in entry.headers
        )
        self.is_empty = self.has_empty_list or bool(self._negated and self._negated.covers(self))

    def covers(self, other: "Requests") -> bool:
        """Whether every request of `other` is one of these."""
        return (
            self._path_regex in (None, other._path_regex)
            and all(_implies(other._headers.get(name), it) for name, it in self._headers.items())
            and all(map(_Stems.includes, self._lists, other._lists))
            and (self._negated is None or other._excludes(self._negated))
        )

    def _excludes(self, other: "Requests") -> bool:
        return (
            other.is_empty
            or not all(map(_Stems.overlaps, self._lists, other._lists))
            or any(_clash(other._headers.get(name), it) for name, it in self._headers.items())
            or (self._negated is not None and self._negated.covers(other))
        )


def _stems(values: Iterable[T] | None, spell: Callable[[T], str]) -> _Stems:
    return _Stems([""] if values is None else map(spell, values))


def _spell_host(host: str) -> str:
    # With the first label last, a wildcard is a stem of exactly the hosts that it stands for.
    label, _, parent = host.partition(".")
    return f"{parent} " if label == "*" else f"{parent} {label} "


def _spell_network(network: Network) -> str:
    bits = f"{int(network.network_address):0{network.max_prefixlen}b}"
    return f"{network.version}{bits[: network.prefixlen]}"


def _implies(given: HeaderTest | None, wanted: HeaderTest) -> bool:
    if given is None:
        return False
    if given == wanted:
        return True
    if wanted.present:
        return _needs_a_value(given)
    if wanted.equals is not None:
        return given.equals is not None and given.equals <= wanted.equals
    members = given.equals if given.contains is None else given.contains
    return wanted.contains is not None and members is not None and members <= wanted.contains


def _clash(one: HeaderTest | None, other: HeaderTest) -> bool:
    # Two values do not clash, as a header can be sent twice.
    return one is not None and any(
        absent.present is False and _needs_a_value(test)
        for absent, test in ((one, other), (other, one))
    )


def _needs_a_value(test: HeaderTest) -> bool:
    return bool(test.present or test.contains or (test.equals and "" not in test.equals))
