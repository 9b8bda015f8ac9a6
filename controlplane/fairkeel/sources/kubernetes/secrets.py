"""The certificates in TLS Secrets, each at its last good version."""

import base64
from dataclasses import dataclass

from fairkeel.model.certificates import Certificate, parse_certificate
from fairkeel.sources.kubernetes.objects import Key, Secret


@dataclass(slots=True)
class _Slot:
    unread: Secret | None
    certificate: Certificate | None = None
    fault: str = ""


class Secrets:
    """A Secret is parsed when it is first asked for: most are not for an Ingress."""

    def __init__(self) -> None:
        self._slots: dict[Key, _Slot] = {}

    def put(self, key: Key, secret: Secret | None) -> None:
        old = self._slots.pop(key, None)
        if secret and secret.is_tls:
            self._slots[key] = _Slot(secret, old.certificate if old else None)

    def find(self, key: Key) -> tuple[Certificate | None, str]:
        """What to serve, and what is wrong."""
        slot = self._slots.get(key)
        if not slot:
            return None, f"there is no {key} of type kubernetes.io/tls"
        if secret := slot.unread:
            slot.unread = None
            try:
                texts = (base64.b64decode(secret.data.get(it, "")) for it in ("tls.crt", "tls.key"))
                slot.certificate = parse_certificate(*texts)
            except ValueError as error:
                kept = "; its last good certificate is still served" if slot.certificate else ""
                slot.fault = f"{key}: {error}{kept}"
        return slot.certificate, slot.fault
