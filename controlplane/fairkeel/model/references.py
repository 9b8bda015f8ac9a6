"""Checks that what is named exists, and that what exists is used."""

from collections.abc import Sequence

from fairkeel.model.field import Field
from fairkeel.model.problem import quoted
from fairkeel.model.spelling import closest, did_you_mean

# A guess reads every defined name, so guessing for every unknown one would be quadratic.
_MOST_COMPARISONS = 20_000


def check_references(
    references: Sequence[Field],
    definitions: Field,
    *,
    kind: str,
    unused: str | None,
    built_in: Sequence[str] = (),
) -> None:
    """Check names against a mapping's keys, and give `unused` as the warning for the rest."""
    if not definitions.is_readable:
        return
    names = [*definitions.names(), *built_in]
    defined = set(names)
    guesses: dict[str, str | None] = {}
    named = set()
    for reference in references:
        name = reference.read(str, None)
        named.add(name)
        if name is None or name in defined:
            continue
        if name not in guesses and len(guesses) * len(defined) < _MOST_COMPARISONS:
            guesses[name] = closest(name, names, likeness=0.6)
        reference.error(f"there is no {kind} {quoted(name)}" + did_you_mean(guesses.get(name)))

    # An unreadable reference could have meant any of them.
    if unused and None not in named:
        for name in sorted(defined - named - {*guesses.values(), *built_in}):
            definitions[name].warn(unused)
