"""Lists with one count for each proxy, all in the same order.

A large fleet has tens of thousands of counts, so they are handled a column at a time.
"""

from collections.abc import Iterable, Mapping, Sequence
from itertools import repeat
from operator import add
from typing import Any, TypeVar

K = TypeVar("K")
V = TypeVar("V")

Column = list[int]


def transpose(rows: Sequence[Mapping[Any, V]], keys: Iterable[K], default: V) -> dict[K, list[V]]:
    keys = list(keys)
    cells: list[V] = []
    for row in rows:
        cells += map(row.get, keys, repeat(default))
    return {key: cells[index :: len(keys)] for index, key in enumerate(keys)}


def plus(one: Column, other: Column) -> Column:
    return list(map(add, one, other))


def beyond(one: Column, other: Column) -> Column:
    return [a - b if a > b else 0 for a, b in zip(one, other, strict=True)]


def greatest(one: Column, other: Column) -> Column:
    return [a if a > b else b for a, b in zip(one, other, strict=True)]


def least(one: Column, other: Column) -> Column:
    return [a if a < b else b for a, b in zip(one, other, strict=True)]
