"""Reads a certificate's two files, which cannot be replaced in one step."""

from dataclasses import dataclass
from pathlib import Path

from fairkeel.model.certificates import MAX_PEM_BYTES, Certificate, parse_certificate
from fairkeel.model.problem import printable
from fairkeel.sources.stamp import Stamp, is_fresh, stamp_of

Paths = tuple[Path, Path]  # of the chain and of the key


@dataclass(frozen=True)
class Pair:
    certificate: Certificate | None = None  # the last good one
    fault: str | None = None  # of the files as they are now
    stamps: tuple[Stamp | None, ...] = ()


def read_pair(paths: Paths, earlier: Pair) -> Pair:
    stamps = tuple(map(stamp_of, paths))
    if stamps == earlier.stamps and not earlier.fault:
        return earlier
    try:
        pair = Pair(parse_certificate(*map(read_start, paths, stamps)), None, stamps)
    except ValueError as error:
        pair = Pair(earlier.certificate, str(error), stamps)
    # A chain that is being written looks whole after each of its certificates.
    is_moving = any(is_fresh(stamp_of(path)) for path in paths)
    return earlier if earlier.certificate and is_moving else pair


def read_start(path: Path, stamp: Stamp | None, size: int = MAX_PEM_BYTES + 1) -> bytes:
    if stamp and stamp.is_pipe:  # It would block, and cannot be read again.
        raise ValueError(f"{printable(str(path))} is a pipe, not a file")
    try:
        with path.open("rb") as stream:
            return stream.read(size)
    except OSError as error:
        raise ValueError(f"cannot read {printable(str(path))}: {error.strerror}") from None
