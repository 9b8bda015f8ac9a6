"""What to write, given what Redis holds and what is wanted. No I/O."""

from collections.abc import Mapping
from contextlib import suppress

from fairkeel.model.snapshot import FORMAT, digest_of
from fairkeel.store.snapshots import Head, Stored


def next_version(digest: str, *known: Head | None) -> int:
    """The highest known version if it already names this content, else one more."""
    heads = [head for head in known if head]
    highest = max((head.version for head in heads), default=0)
    digests = {head.digest for head in heads if head.version == highest}
    return highest if digests == {digest} else highest + 1


def changes_between(old: Mapping[str, str], new: Mapping[str, str]) -> dict[str, str]:
    """The parts of `new` that differ, and "" for each part that is gone."""
    changed = {name: text for name, text in new.items() if old.get(name) != text}
    return changed | {name: "" for name in old if name not in new}


def base_of(stored: Stored) -> str:
    """The digest that a delta may build on: "" unless the parts are what their head says."""
    head = stored.head
    with suppress(UnicodeEncodeError):  # A damaged part need not be text.
        if head and head.format == FORMAT and head.digest == digest_of(stored.parts):
            return head.digest
    return ""
