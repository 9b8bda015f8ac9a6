"""Shows a review of manifests, as text or as JSON."""

import re
import textwrap
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict

import click

from fairkeel.model.problem import printable, some
from fairkeel.sources.kubernetes.annotations import NGINX
from fairkeel.sources.manifests.findings import FAILING, STATUSES, Finding, Judged, Review

_WIDTH = 100
_MOST_REPEATS = 3  # what more Ingresses than this have in common is said once
_MOST_LISTED = 20  # with more Ingresses than this, those with nothing of their own get no line
_MOST_NAMES = 8
_COLOURS = {"works": "green", "differs": "yellow"}
_HEADINGS = {"closed": "closed (its routes answer 503)", "invalid": "invalid (see the errors)"}
_INDEX = re.compile(r"\[[0-9]+\]")

_Topic = tuple[str, str, str, str]


def review_json(review: Review) -> dict[str, object]:
    return {
        "ingresses": _counts(review),
        "problems": [asdict(it) for it in review.problems],
        "objects": [
            {
                **it.key._asdict(),
                "source": it.source,
                "line": it.line,
                "status": it.status,
                "works": it.works,
                "findings": [{"line": line, **asdict(each)} for line, each in it.findings],
            }
            for it in review.objects
        ],
        "general": [asdict(it) for it in review.general],
        "remarks": review.remarks,
        "assumed": [key._asdict() for key in sorted(review.assumed)],
    }


def review_text(review: Review, *, is_verbose: bool) -> Iterator[str]:
    """The worst comes last, where it stays on the screen."""
    ingresses = [it for it in review.objects if it.key.kind == "Ingress"]
    if review.general:
        yield from ("For every Ingress", *_bullets(review.general), "")
    shared = {} if is_verbose else _shared(ingresses)
    for cases in shared.values():
        names = [f"{it.key.namespace}/{it.key.name}" for it, _ in cases]
        yield f"For {len(cases):,} Ingresses"
        yield from _finding(cases[0][1], f"in {names[0]}, ")
        yield from (*_wrapped(f"In: {some(names, _MOST_NAMES)}", 4), "")

    is_brief = not is_verbose and len(ingresses) > _MOST_LISTED
    for it in sorted(review.objects, key=lambda it: (-STATUSES.index(it.status), it.key)):
        yield from _object(it, shared, is_brief)
    if review.objects:
        yield ""
    if review.assumed:
        kinds = Counter(key.kind for key in review.assumed)
        counts = ", ".join(_count(count, kind) for kind, count in sorted(kinds.items()))
        yield from _wrapped(f"Not in the input, and taken to be sound: {counts}.", 0)
    for remark in review.remarks:
        yield from _wrapped(remark, 0)
    if shared or is_brief:
        yield "--verbose shows each Ingress in full."
    yield from _summary(review, len(ingresses))


def _topic(finding: Finding) -> _Topic:
    return finding.level, _INDEX.sub("", finding.field), finding.how, finding.advice


def _shared(ingresses: Sequence[Judged]) -> dict[_Topic, list[tuple[Judged, Finding]]]:
    cases = defaultdict(list)
    for it in ingresses:
        for topic, finding in {_topic(each): each for _, each in reversed(it.findings)}.items():
            cases[topic].append((it, finding))
    common = [item for item in cases.items() if len(item[1]) > _MOST_REPEATS]
    return dict(sorted(common, key=lambda item: (item[0][0] in ("error", "unsupported"), item[0])))


def _object(it: Judged, shared: Iterable[_Topic], is_brief: bool) -> Iterator[str]:
    own = []
    above: dict[str, None] = {}
    for line, finding in it.findings:
        if it.key.kind == "Ingress" and _topic(finding) in shared:
            above[_short(finding.field)] = None
        else:
            own.append((line, finding))
    if is_brief and not own and it.status not in FAILING:
        return
    status = click.style(_HEADINGS.get(it.status, it.status), _COLOURS.get(it.status, "red"))
    heading = f"{printable(f'{it.source}:{it.line}: {it.key}')}: {status}"
    yield (
        f"{heading}; see above for {printable(some(list(above), _MOST_NAMES))}"
        if above
        else heading
    )
    told = Counter(_topic(finding) for _, finding in own)
    for line, finding in own:
        if repeats := told.pop(_topic(finding), 0):
            more = f", and {repeats - 1:,} more" if repeats > 1 else ""
            yield from _finding(finding, place=f" (line {line}{more})")
    if it.works and (own or not is_brief):
        yield from _wrapped(f"works: {', '.join(map(_short, it.works))}", 2)


def _finding(finding: Finding, lead: str = "", place: str = "") -> Iterator[str]:
    label = "" if finding.level == "flag" else f"{finding.level}: "
    subject = f"{_short(finding.field)}{place}: " if finding.field else ""
    yield from _wrapped(f"{label}{subject}{finding.how}", 2)
    if finding.example:
        yield from _wrapped(f"Here: {lead}{finding.example}", 4)
    if finding.advice:
        yield from _wrapped(f"To do: {finding.advice}", 4)


def _bullets(findings: Iterable[Finding]) -> Iterator[str]:
    for it in findings:
        yield from _wrapped(f"{it.field}: {it.how}{f'; {it.advice}' if it.advice else ''}", 2)


def _summary(review: Review, total: int) -> Iterator[str]:
    counts = reversed(_counts(review).items())
    words = {"works": "as before", "differs": "with differences", "unsupported": "not in full"}
    parts = ", ".join(f"{count:,} {words.get(name, name)}" for name, count in counts if count)
    yield f"{_count(total, 'Ingress')}: {parts}" if total else "No Ingress was checked."
    others = Counter(
        it.key.kind for it in review.objects if it.key.kind != "Ingress" and it.status in FAILING
    )
    faults = [_count(count, kind) for kind, count in sorted(others.items())]
    if errors := sum(it.severity == "error" for it in review.problems):
        faults.append(f"{_count(errors, 'error')} in the input")
    if faults:
        yield f"Also to be put right: {', '.join(faults)}"


def _counts(review: Review) -> dict[str, int]:
    found = Counter(it.status for it in review.objects if it.key.kind == "Ingress")
    return {status: found[status] for status in STATUSES}


def _count(count: int, noun: str) -> str:
    plural = re.sub("y$", "ie", noun) + ("es" if noun.endswith("s") else "s")
    return f"{count:,} {noun if count == 1 else plural}"


def _short(field: str) -> str:
    return field.removeprefix(NGINX)


def _wrapped(text: str, indent: int) -> list[str]:
    return textwrap.wrap(
        printable(text),
        _WIDTH,
        initial_indent=" " * indent,
        subsequent_indent=" " * (6 if indent else 2),
        break_long_words=False,
        break_on_hyphens=False,
    )
