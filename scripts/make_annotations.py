"""Writes docs/annotations.md, from the table that the parser reads."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from fairkeel.sources.kubernetes.annotations import OURS
from fairkeel.sources.kubernetes.annotations.parser import MOST_ANNOTATIONS
from fairkeel.sources.kubernetes.annotations.row import Row
from fairkeel.sources.kubernetes.annotations.snippets import REPLACEMENTS
from fairkeel.sources.kubernetes.annotations.table import ANNOTATIONS, KEYS, OUR_ROWS, SECTIONS

PAGE = Path(__file__).parents[1] / "docs" / "annotations.md"

_OURS = f"""\
<!-- Written by `make annotations` from the table in sources/kubernetes/annotations. -->
# Annotations

An [Ingress](kubernetes.md) takes Fairkeel's annotations and those of ingress-nginx, at most
{MOST_ANNOTATIONS} in all. Each applies to all of its paths. Where both set a field, Fairkeel's
wins.

## Fairkeel's

The prefix is `fairkeel.io/`. Each sets a field [of the file](configuration.md). An unknown name or
a bad value is an [error](kubernetes.md#when-something-is-wrong). `flow-policy` names a FlowPolicy
in the same namespace, and `uses` lists Budgets with their costs. Headers are written one to a line,
and an empty value removes one.
"""
_THEIRS = """\
## Those of ingress-nginx

The prefix is `nginx.ingress.kubernetes.io/`. A key in the ConfigMap of `--configmap` is the default
of the annotation beside it. `fairkeel check` applies these tables to manifests.

- A *guard* that is unsupported, or has a bad value, closes its Ingress: the routes answer 503, and
  an Event says why. As a key, it closes every Ingress that inherits it.
- Any other bad value gives an Event, and the default.
- A name that has no effect, is unknown, or lacks the annotation that it depends on gives an Event,
  unless it asks for what Fairkeel does anyway, as `enable-modsecurity: "false"` does. An unknown
  annotation `auth-*`, `*-source-range` or `*-snippet` counts as a guard.
- An empty value is as good as none, but an empty allow list on an Ingress is a bad value.
- Letter case and spaces make no difference, and a list may have commas, spaces or line breaks. A
  unit that ingress-nginx does not take, as in `120s` or `100Mi`, is honoured, with an Event.
- An Ingress with `auth-url` takes no `global-auth-*` key.
- A canary chooses its share of the requests, its algorithm and `affinity-canary-behavior`. Its
  other annotations give an Event, and its guards protect nothing; the main Ingress's do.
"""
_SNIPPETS = """\
## In place of a snippet

A snippet that holds more than comments closes its routes.
"""


def render() -> str:
    ours = ((_code(it.name), _field(it), _code(it.example)) for it in OUR_ROWS)
    parts = [_OURS, _table(("Annotation", "Field", "Example"), ours), _THEIRS]
    for title, rows in SECTIONS.items():
        heads = ("Annotation", "ConfigMap key", "Field", "Support", "Notes")
        parts += [f"### {title}\n", _table(heads, _lines(rows))]
    by_advice: dict[str, list[str]] = {}
    for directive, advice in REPLACEMENTS.items():
        by_advice.setdefault(advice, []).append(directive)
    lines = ((_code(*names), _prose(advice)) for advice, names in by_advice.items())
    return "\n".join([*parts, _SNIPPETS, _table(("Directive", "Use"), lines)])


def _lines(rows: Iterable[Row]) -> Iterator[tuple[str, ...]]:
    """Rows that differ only in their names share a line."""
    groups: dict[tuple[object, ...], list[Row]] = {}
    for row in rows:
        alone = row.label if row.has_effect else ""
        groups.setdefault((alone, bool(row.name), *_cells(row)), []).append(row)
    for group in groups.values():
        names = _code(*(name for it in group for name in it.names))
        keys = _code(*(key for it in group for key in it.keys))
        yield names, "the same" if names and keys == names else keys, *_cells(group[0])


def _cells(row: Row) -> tuple[str, ...]:
    notes = (row.how, row.advice, row.default and f"by default {_code(row.default)}")
    return (
        _field(row),
        row.support + ", a guard" * row.guards,
        _prose("; ".join(filter(None, notes))),
    )


def _field(row: Row) -> str:
    group, _, rest = row.field.partition(".")
    return _code(rest if group in ("route", "backend") else row.field * (group == "canary"))


def _code(*texts: str) -> str:
    return ", ".join(f"`{it}`" for it in texts if it)


def _prose(text: str) -> str:
    def marked(word: re.Match[str]) -> str:
        is_name = "-" in word[0] and (word[0] in ANNOTATIONS or word[0] in KEYS)
        return _code(word[0]) if is_name or word[0].startswith(("--", OURS)) else word[0]

    return re.sub(r"[\w./-]+", marked, text)


def _table(heads: tuple[str, ...], lines: Iterable[tuple[str, ...]]) -> str:
    """Less the columns that would be empty."""
    body = list(lines)
    used = [i for i in range(len(heads)) if any(line[i] for line in body)]
    every = (heads, ("---",) * len(heads), *body)
    return "".join(f"| {' | '.join(line[i] for i in used)} |\n" for line in every)


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8")
