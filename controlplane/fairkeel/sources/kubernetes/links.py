"""Who depends on what, looked up from either side."""

from collections.abc import Hashable, Iterable, Set
from typing import Generic, TypeVar

A = TypeVar("A", bound=Hashable)
B = TypeVar("B", bound=Hashable)


class Links(Generic[A, B]):
    def __init__(self) -> None:
        self._forward: dict[A, tuple[B, ...]] = {}
        self._backward: dict[B, set[A]] = {}

    def set(self, source: A, targets: Iterable[B]) -> tuple[B, ...]:
        """Returns the targets that it had."""
        old = self._forward.pop(source, ())
        for target in old:
            self._backward[target].remove(source)
            if not self._backward[target]:
                del self._backward[target]
        if new := tuple(dict.fromkeys(targets)):
            self._forward[source] = new
        for target in new:
            self._backward.setdefault(target, set()).add(source)
        return old

    def targets(self) -> Set[B]:
        return self._backward.keys()

    def to(self, target: B) -> Set[A]:
        return self._backward.get(target, frozenset())
