"""The one table, which drives the parser, `fairkeel check` and docs/annotations.md."""

from fairkeel.sources.kubernetes.annotations.table import (
    access,
    balancing,
    controller,
    ours,
    proxying,
    routing,
)

SECTIONS = {
    "Paths, redirects and headers": routing.ROWS,
    "Proxying": proxying.ROWS,
    "Balancing, affinity and canaries": balancing.ROWS,
    "Access": access.ROWS,
    "The controller as a whole": controller.ROWS,
}
# Of two rows that set one field, the later wins.
THEIR_ROWS = tuple(row for rows in SECTIONS.values() for row in rows)
OUR_ROWS = ours.ROWS

ANNOTATIONS = {name: row for row in THEIR_ROWS for name in row.names}
KEYS = {key: row for row in THEIR_ROWS for key in row.keys}
OUR_ANNOTATIONS = {row.name: row for row in OUR_ROWS}
