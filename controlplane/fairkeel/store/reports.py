"""Turns the text that proxies and consumers leave in Redis into the allocator's input."""

import json
import logging
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Generic, TypeVar

from fairkeel.allocation.messages import Consumer, Fleet, Proxy
from fairkeel.store.wire import Statement, decode_report, decode_statement

# An id becomes a field of the grants' hash, so it must not pass for one of the other fields.
HOLDER_ID = re.compile(r"(?!format\Z)[A-Za-z0-9_.-]{1,64}")
RELEASED = "released"

_Value = TypeVar("_Value")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Texts:
    """One reading. Both maps are by the holder's id."""

    now_ms: int
    alive: str
    demands: Mapping[str, str]
    consumers: Mapping[str, tuple[str, str]]  # when it was heard, and what it said

    @property
    def released(self) -> list[str]:
        return [id for id, (_, text) in self.consumers.items() if text == RELEASED]


class Reports:
    """Parses only what has changed since the last reading."""

    def __init__(self, *, quiet: bool = False) -> None:
        self.statements: Mapping[str, Statement] = {}
        self._demands = _Memo(decode_report, None if quiet else "proxy")
        self._statements = _Memo(decode_statement, None if quiet else "consumer")

    def parse(self, texts: Texts) -> Fleet:
        beats = _beats(texts.alive, texts.now_ms)
        reports = self._demands.parse({id: it for id, it in texts.demands.items() if id in beats})
        self.statements = self._statements.parse(
            {
                id: text
                for id, (_, text) in texts.consumers.items()
                if text != RELEASED and HOLDER_ID.fullmatch(id)
            }
        )
        return Fleet(
            proxies={id: Proxy(beat, reports.get(id)) for id, beat in beats.items()},
            consumers={
                id: Consumer(texts.consumers[id][0], it.report)
                for id, it in self.statements.items()
            },
        )


class _Memo(Generic[_Value]):
    def __init__(self, decode: Callable[[str], _Value | None], kind: str | None) -> None:
        self._decode = decode
        self._kind = kind
        self._known: dict[str, tuple[str, _Value | None]] = {}

    def parse(self, texts: Mapping[str, str]) -> dict[str, _Value]:
        """Leaves out the damaged ones."""
        self._known = {id: (text, self._parse(id, text)) for id, text in texts.items()}
        return {id: value for id, (_, value) in self._known.items() if value is not None}

    def _parse(self, id: str, text: str) -> _Value | None:
        old_text, old_value = self._known.get(id, (None, None))
        if text == old_text:
            return old_value
        value = self._decode(text)
        if value is None and self._kind and (old_text is None or old_value is not None):
            log.warning("skipping the damaged report of %s %s", self._kind, id)
        return value


def _beats(alive: str, now_ms: int) -> dict[str, float]:
    """Each exchange moves the time at which a proxy would count as dead."""
    try:
        ends = json.loads(alive)
    except (ValueError, RecursionError):
        return {}
    return {
        id: end
        for id, end in (ends.items() if isinstance(ends, dict) else ())
        if HOLDER_ID.fullmatch(id) and isinstance(end, int | float) and now_ms < end
    }
