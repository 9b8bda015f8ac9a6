"""One consumer's side of `/v1/consumers`."""

from collections import deque
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from fairkeel.api.client import AdminClient, AdminError

# Leaves time to try another control plane before the silence costs the grant.
RENEW_TIMEOUT_S = 1.5


class Lost(Exception):
    """The grant has gone to others."""


class Refused(Exception):
    """The terms are wrong, so trying again will not help."""


class ConsumerClient:
    """Stays with one control plane until that fails, and then tries the others."""

    def __init__(self, admins: Sequence[AdminClient], terms: Mapping[str, object]) -> None:
        self.units = 0
        self.warnings: list[str] = []
        self._admins = deque(admins)
        self._terms = terms
        self._held: dict[str, Any] = {}

    def renew(self, running: int) -> None:
        """Joins, if need be. Raises Lost, Refused, or AdminError if no control plane can say."""
        body = {**self._terms, **self._held, "running": running}
        for tries_left in reversed(range(len(self._admins))):
            try:
                answer = self._admin().renew_consumer(body)
                break
            except AdminError as error:
                if error.answer and error.answer.get("lost"):
                    self.units, self._held = 0, {}
                    raise Lost from None
                if error.answer and "field" in error.answer:
                    raise Refused(str(error)) from None
                self._admins.rotate(-1)
                if not tries_left:
                    raise
        self._held = {"id": answer["id"], "grant": answer["grant"]}
        self.units, self.warnings = answer["grant"]["units"], answer["warnings"]

    def release(self) -> None:
        held = self._held
        for admin in tuple(self._admins) if held else ():
            with suppress(AdminError):  # Silence then frees the grant.
                return replace(admin, timeout_s=RENEW_TIMEOUT_S).release_consumer(held["id"])

    def _admin(self) -> AdminClient:
        admin = self._admins[0]
        return replace(admin, timeout_s=RENEW_TIMEOUT_S) if self._held else admin
