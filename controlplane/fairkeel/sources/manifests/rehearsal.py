"""Runs Ingresses through the real translation, with stand-ins for what the input lacks."""

import base64
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import cache

from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.serialization import Encoding

from fairkeel.sources.kubernetes.annotations import NGINX, Reading
from fairkeel.sources.kubernetes.kinds import KINDS
from fairkeel.sources.kubernetes.notes import Note
from fairkeel.sources.kubernetes.objects import Ingress, Key, Manifest
from fairkeel.sources.kubernetes.options import Options
from fairkeel.sources.kubernetes.translation import Translation
from fairkeel.sources.manifests.inventory import Inventory

_STAND_INS: dict[str, Manifest] = {
    "ConfigMap": {},
    # Valid both as an htpasswd file and as one user's hash.
    "Secret": {"data": {"auth": base64.b64encode(b"{PLAIN}a:{PLAIN}a").decode()}},
    "FlowPolicy": {"spec": {"seatsPerEndpoint": 1}},
    "Budget": {"spec": {"limit": 10**12, "allowedNamespaces": ["*"]}},
}


class Rehearsal:
    def __init__(
        self, ingresses: Sequence[Ingress], inventory: Inventory, options: Options
    ) -> None:
        self.ingresses = ingresses
        self.translation = Translation(options)
        self.readings: dict[Key, Reading] = {}
        self.assumed: set[Key] = set()
        self._inventory = inventory
        self._excused: set[tuple[Key, str, str]] = set()  # notes on what is merely absent

        for key in inventory.found:
            if key.kind in ("FlowPolicy", "Budget"):
                self._supply(key)
        inheritance = self.translation.ingresses.inheritance
        for key in filter(None, (options.configmap, options.default_backend_service)):
            self._supply(key)
        for key in inheritance.needs:
            self._supply(key)
        for ingress in ingresses:
            self._add(replace(ingress, class_name=options.ingress_class))
        self.translation.settle()

    def notes(self, key: Key) -> list[Note]:
        notes = self.translation.notebook.about(key)
        return [it for it in notes if (key, it.reason, it.field) not in self._excused]

    def _add(self, ingress: Ingress) -> None:
        key, reader = ingress.key, self.translation.ingresses.inheritance.reader
        annotated = reader.read(key, ingress.annotations)
        self.readings[key] = reading = annotated.reading
        limits = annotated.settings.limits if annotated.settings else ()
        ca = reading.client_ca.name.rpartition("/")[2] if reading.client_ca else None
        for named in (*annotated.references, *limits):
            self._supply(named, is_ca=named.name == ca)
        for kind, name, reason, field in _named_by(ingress, reading):
            if not self._supply(Key(kind, key.namespace, name), needs_stand_in=False):
                self._excused.add((key, reason, field))
        self.translation.put(key, ingress)

    def _supply(self, key: Key, *, is_ca: bool = False, needs_stand_in: bool = True) -> bool:
        """True if it is the real one."""
        if found := self._inventory.get(key):
            if key not in self.translation.objects:
                self.translation.put(key, KINDS[key.kind].read(found.manifest))
            return True
        if key not in self._inventory.found:  # Otherwise it is malformed, which has been said.
            self.assumed.add(key)
        if needs_stand_in and key.kind in _STAND_INS:
            manifest = {**_STAND_INS[key.kind], "metadata": key._asdict()}
            if is_ca and key.kind == "Secret":
                manifest["data"] = {**manifest["data"], "ca.crt": _authority()}
            if is_ca or key not in self.translation.objects:
                self.translation.put(key, KINDS[key.kind].read(manifest))
        return False


def _named_by(ingress: Ingress, reading: Reading) -> Iterator[tuple[str, str, str, str]]:
    """What closes no route by its absence: kind, name, and the reason and field of its note."""
    targets = [path.target for rule in ingress.rules for path in rule.paths]
    for target in filter(None, (*targets, ingress.default)):
        if target.service:
            yield "Service", target.service, "UnusableService", target.field
    if reading.default_backend:
        yield "Service", reading.default_backend, "UnusableService", f"{NGINX}default-backend"
    for entry in ingress.tls:
        if entry.secret:
            yield "Secret", entry.secret, "UnusableCertificate", entry.field


@cache
def _authority() -> str:
    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=ca")
    since, until = datetime(2000, 1, 1, tzinfo=UTC), datetime(9999, 1, 1, tzinfo=UTC)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, since, until)
    return base64.b64encode(builder.sign(key, SHA256()).public_bytes(Encoding.PEM)).decode()
