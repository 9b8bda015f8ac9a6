"""Reads the files that routes name, and tells when one of them has changed."""

import time
from collections.abc import Mapping
from pathlib import Path

from fairkeel.model.filters.inline_or_file import MAX_TEXT_BYTES
from fairkeel.model.problem import printable
from fairkeel.sources.pairs import read_start
from fairkeel.sources.stamp import QUIET_S, Stamp, is_fresh, stamp_of

Stamps = Mapping[Path, Stamp | None]

# Each route that names a file holds a copy of it.
_MOST_BYTES_IN_ALL = 64 << 20
_MOST_TRIES = 20


class NamedFiles:
    """For one reading of a configuration."""

    def __init__(self, folder: Path) -> None:
        self.stamps: dict[Path, Stamp | None] = {}  # also of those that could not be read
        self._folder = folder
        self._texts: dict[Path, str] = {}
        self._faults: dict[Path, str] = {}
        self._bytes_given = 0

    def read(self, name: str) -> str:
        path = self._folder / name
        if path not in self.stamps:
            try:
                self._texts[path] = _decode(self._read_when_quiet(path), path)
            except ValueError as error:
                self._faults[path] = str(error)
        if path in self._faults:
            raise ValueError(self._faults[path])
        self._bytes_given += len(self._texts[path])
        if self._bytes_given > _MOST_BYTES_IN_ALL:
            raise ValueError(
                f"the routes' files come to more than {_MOST_BYTES_IN_ALL >> 20} MiB, counted "
                'once for each route; name a shared one in "defaults"'
            )
        return self._texts[path]

    def _read_when_quiet(self, path: Path) -> bytes:
        """A file that is being written looks whole after each user, and before its CRL."""
        for _ in range(_MOST_TRIES):
            stamp = self.stamps[path] = stamp_of(path)
            if is_fresh(stamp):
                time.sleep(QUIET_S)
            content = read_start(path, stamp, MAX_TEXT_BYTES + 1)
            if stamp_of(path) == stamp:
                return content
        raise ValueError(f"{printable(str(path))} keeps changing")


def have_changed(stamps: Stamps) -> bool:
    return any(stamp_of(path) != stamp for path, stamp in stamps.items())


def _decode(content: bytes, path: Path) -> str:
    if len(content) > MAX_TEXT_BYTES:
        raise ValueError(f"{printable(str(path))} is larger than {MAX_TEXT_BYTES >> 20} MiB")
    try:
        return content.decode("utf-16" if content[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8")
    except UnicodeDecodeError:
        raise ValueError(f"{printable(str(path))} is not UTF-8 text") from None
