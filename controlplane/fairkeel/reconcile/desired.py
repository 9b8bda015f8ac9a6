"""The configuration that is wanted, whichever source it comes from."""

import logging
from collections.abc import Sequence

from fairkeel.model.config import Config
from fairkeel.model.problem import Problem

log = logging.getLogger(__name__)


class Desired:
    """The last good configuration, and the problems of the latest attempt at one."""

    def __init__(self, source: str, config: Config, problems: Sequence[Problem] = ()) -> None:
        self.source = source
        self.config = config
        self.problems = tuple(problems)
        self.ok = True

    def update(self, config: Config | None, problems: Sequence[Problem]) -> bool:
        """Takes a source's latest result (None if unusable). True if `config` has changed."""
        was_ok, self.ok = self.ok, config is not None
        if tuple(problems) != self.problems:
            self.problems = tuple(problems)
            for problem in problems:
                log.warning("%s", problem)
        if self.ok and not was_ok:
            log.info("%s is valid again", self.source)
        elif was_ok and not self.ok:
            log.warning("keeping the last good configuration until %s is corrected", self.source)

        if config is None or config == self.config:
            return False
        self.config = config
        return True
