"""The configuration that is wanted, whichever source it comes from."""

import logging
from collections.abc import Sequence

from fairkeel.model.config import Config
from fairkeel.model.problem import Problem

log = logging.getLogger(__name__)


class Desired:
    """The last good configuration, and the problems of the latest attempt at one."""

    def __init__(
        self, source: str, config: Config | None, problems: Sequence[Problem] = ()
    ) -> None:
        self.source = source
        self.is_known = config is not None  # until then `config` is empty, and is not published
        self.config = config or Config((), {})
        self.problems = tuple(problems)
        self.ok = self.is_known

    def update(self, config: Config | None, problems: Sequence[Problem]) -> bool:
        """Takes a source's latest result (None if unusable). True if `config` has changed."""
        was_ok, self.ok = self.ok, config is not None
        if tuple(problems) != self.problems:
            logged, self.problems = set(self.problems), tuple(problems)
            for problem in problems:
                if problem not in logged:
                    log.warning("%s", problem)
        if self.ok and not was_ok and self.is_known:
            log.info("%s is valid again", self.source)
        elif was_ok and not self.ok:
            log.warning("keeping the last good configuration until %s is corrected", self.source)

        if config is None or (self.is_known and config == self.config):
            return False
        self.config, self.is_known = config, True
        return True
