"""Fits the tables of `fairkeel top` into so many columns and lines. No I/O."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rich.cells import cell_len, set_cell_size

from fairkeel.cli.columns import aligned, time_left
from fairkeel.cli.status_view import summary
from fairkeel.cli.top_tables import Graph, Table
from fairkeel.cli.top_watch import READINGS_KEPT, Watch
from fairkeel.model.problem import printable

BLOCKS, ASCII_BLOCKS = "▁▂▃▄▅▆▇█", "_.:-=+*#"
_SHORTEST_NAME = 9
_SHORTEST_GRAPH = 10
# So much of the last column, which holds notes, is kept before names are spared.
_SHORTEST_NOTE = 12


class Line(NamedTuple):
    text: str
    style: str = ""


def heading(watch: Watch, stale_s: float | None) -> list[Line]:
    facts = {label: text for label, text, _ in summary(watch.status)}
    title = (
        f"Fairkeel {facts['Role']}  snapshot {facts['Snapshot'].partition(' (')[0]}  "
        f"proxies {facts['Proxies']}  routes {facts['Routes']}  "
        f"backends {len(watch.status['backends'])}"
    )
    lines = [Line(printable(title), "bold")]
    if stale_s is not None:
        reason = watch.error if watch.is_failing else "the admin API is slow to answer"
        lines.insert(0, Line(printable(f"STALE for {time_left(stale_s)}: {reason}"), "reverse red"))
    return lines


def body(tables: Sequence[Table], width: int | None, height: int | None, blocks: str) -> list[Line]:
    """With no width or height, nothing is cut."""
    counts = [len(table.rows) for table in tables]
    # Blank lines part the tables only where there is room to spare.
    is_spaced = height is None or height >= min(sum(counts) + 2 * len(tables), 30)
    if height is not None:
        counts = _shares(counts, height - len(tables) * (1 + is_spaced))
    lines = []
    for table, count in zip(tables, counts, strict=True):
        lines += [Line("")] * is_spaced + list(_lines(table, count, width, blocks))
    return lines[:height]


def sparkline(graph: Graph, length: int, blocks: str) -> str:
    """The newest is on the right. Only 0 gets the lowest block, and a missing reading a gap."""
    top = len(blocks) - 1
    return "".join(
        " " if it is None else blocks[min(math.ceil(it * top / (graph.full or 1)), top)]
        for it in list(graph.values)[-length:]
    ).rjust(length)


def _shares(wanted: Sequence[int], room: int) -> list[int]:
    """A row each in turn, so that a long table cannot crowd out a short one."""
    given = [0] * len(wanted)
    for _ in range(min(room, sum(wanted))):
        short = (index for index, count in enumerate(wanted) if given[index] < count)
        given[min(short, key=given.__getitem__)] += 1
    return given


def _lines(table: Table, count: int, width: int | None, blocks: str) -> Iterator[Line]:
    rows, (name, *others) = table.rows[:count], table.titles
    if count < len(table.rows):
        name += f" ({count} of {len(table.rows)})"
    cells = [
        [it if isinstance(it, Graph) else printable(str(it)) for it in row]
        for row in ((name, *others), *(row.cells for row in rows))
    ]
    widths = _widths(cells, table.alignments, width)
    texts = [
        [
            sparkline(it, size, blocks) if isinstance(it, Graph) else _cut(it, size)
            for it, size in zip(row, widths, strict=True)
        ]
        for row in cells
    ]
    styles = ("bold", *(row.colour for row in rows))
    for text, style in zip(aligned(texts, table.alignments), styles, strict=True):
        yield Line(text, style)


def _widths(
    cells: Sequence[Sequence[str | Graph]], alignments: str, width: int | None
) -> list[int]:
    """Names give way, the longest first; numbers never do. Notes run off the edge."""
    columns = list(zip(*cells, strict=True))
    graphs = [n for n, column in enumerate(columns) if any(isinstance(it, Graph) for it in column)]
    widths = [
        max(_SHORTEST_GRAPH if isinstance(it, Graph) else cell_len(it) for it in column)
        for column in columns
    ]
    if width is None:
        return widths
    room = width - 2 * (len(widths) - 1)
    note = min(widths[-1], _SHORTEST_NOTE)
    least = {n: _SHORTEST_NAME for n, side in enumerate(alignments[:-1]) if side == "<"}
    least[0] = max(_SHORTEST_NAME, cell_len(str(columns[0][0])))
    while sum(widths[:-1]) + note > room:
        names = [n for n in least if n not in graphs and widths[n] > least[n]]
        if len(widths) == 1 or not names:
            break
        widths[max(names, key=widths.__getitem__)] -= 1
    for n in graphs:
        widths[n] = min(widths[n] + max(room - sum(widths), 0), READINGS_KEPT)
    return widths


def _cut(text: str, size: int) -> str:
    """In the middle, since names that begin alike differ at their ends."""
    if cell_len(text) <= size:
        return text
    head = (size - 1) // 2
    return f"{set_cell_size(text, head)}~{set_cell_size(text[::-1], size - 1 - head)[::-1]}"
