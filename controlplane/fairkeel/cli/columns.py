"""Plain aligned text. Nothing is cut or folded, so an address can be copied, and grep finds it."""

import math
from collections.abc import Sequence

from rich.cells import cell_len

from fairkeel.model.problem import printable

_UNITS = (("d", 86_400), ("h", 3_600), ("m", 60), ("s", 1))


def aligned(rows: Sequence[Sequence[object]], alignments: str) -> list[str]:
    """`alignments` has a "<" or a ">" for each column."""
    texts = [[printable(str(cell)) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*texts, strict=True)]
    return ["  ".join(map(_padded, row, alignments, widths)).rstrip() for row in texts]


def _padded(text: str, side: str, width: int) -> str:
    gap = " " * (width - cell_len(text))
    return text + gap if side == "<" else gap + text


def time_left(seconds: float) -> str:
    """The largest unit that is needed and the next one, as in 9m58s."""
    rest = max(math.ceil(seconds), 1)
    parts: list[str] = []
    for unit, size in _UNITS:
        amount, rest = divmod(rest, size)
        if amount or parts:
            parts.append(f"{amount}{unit}" if amount else "")
    return "".join(parts[:2])
