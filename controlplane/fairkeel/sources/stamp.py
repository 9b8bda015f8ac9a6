"""What stat says of a file, through any symlinks: enough to tell whether it has changed."""

import stat
import time
from pathlib import Path
from typing import NamedTuple

# A file is taken to be whole after so long without a write.
QUIET_S = 0.05


class Stamp(NamedTuple):
    identity: tuple[int, int]
    is_pipe: bool
    size: int
    mtime_ns: int
    ctime_ns: int


def stamp_of(path: Path) -> Stamp | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return Stamp(
        identity=(status.st_dev, status.st_ino),
        is_pipe=stat.S_ISFIFO(status.st_mode),
        size=status.st_size,
        mtime_ns=status.st_mtime_ns,
        ctime_ns=status.st_ctime_ns,
    )


def is_fresh(stamp: Stamp | None) -> bool:
    return stamp is not None and abs(time.time() - stamp.ctime_ns / 1e9) < QUIET_S
