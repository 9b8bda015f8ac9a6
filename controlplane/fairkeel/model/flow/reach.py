"""Warns of schemas that no request can reach."""

from collections.abc import Sequence

from fairkeel.model.config import Entry
from fairkeel.model.flow.coverage import Requests
from fairkeel.model.flow.schemas import Written
from fairkeel.model.problem import quoted

# The search is quadratic, and a warning is not worth holding a change up for seconds.
_MOST_COMPARISONS = 100_000


class _Earlier:
    """The entries that a request has been tried against so far."""

    def __init__(self) -> None:
        self.entries: list[tuple[str, Requests]] = []  # with their schemas' names
        self._comparisons = 0

    def shadowing(self, entries: list[Requests]) -> list[str]:
        """The schemas that between them cover every one of `entries`, if any do."""
        names: dict[str, None] = {}
        for entry in entries:
            name = self._first_to_cover(entry)
            if name is None:
                return []
            names[name] = None
        return list(names)

    def _first_to_cover(self, entry: Requests) -> str | None:
        for name, other in self.entries[: _MOST_COMPARISONS - self._comparisons]:
            self._comparisons += 1
            if other.covers(entry):
                return name
        return None


def check_reach(written: Sequence[Written]) -> None:
    earlier = _Earlier()
    for schema, field in written:
        # An entry that has lost a field to an error matches more than was meant.
        deciding = ("name", "match", "matchingPrecedence")
        if not (field.is_given and all(field[name].is_sound for name in deciding)):
            continue
        if schema.match == ():
            field["match"].warn(
                'an empty list can never match; to match every request, leave "match" out'
            )
            continue

        entries = [Requests(entry) for entry in schema.match or [Entry()]]
        for entry, item in zip(entries, field["match"].items(), strict=False):
            if entry.has_empty_list:
                item.warn("this entry can never match, as one of its lists is empty")
            elif entry.is_empty:
                item.warn('this entry can never match, as its "not" excludes all that it allows')

        live = [entry for entry in entries if not entry.is_empty]
        if names := earlier.shadowing(live):
            field.warn(
                f"{quoted(schema.name)} can never match, as its requests go first to "
                f"{' or '.join(map(quoted, names))}; give it a lower matchingPrecedence"
            )
        else:
            earlier.entries += [(schema.name, entry) for entry in live]
