"""Output to a pipe whose reader may leave."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def until_nobody_reads() -> Iterator[None]:
    """Ends the block quietly when a reader such as `head` has had enough."""
    try:
        yield
    except BrokenPipeError:
        # Python flushes once more as it exits, and would complain.
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), sys.stdout.fileno())
