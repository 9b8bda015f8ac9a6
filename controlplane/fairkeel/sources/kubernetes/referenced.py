"""What annotations take from the Secrets and ConfigMaps that they name."""

import base64
from collections.abc import Callable, Mapping

from fairkeel.model.problem import quoted
from fairkeel.sources.kubernetes.annotations import Reference
from fairkeel.sources.kubernetes.fields import build_field
from fairkeel.sources.kubernetes.notes import Note
from fairkeel.sources.kubernetes.objects import ConfigMap, Key, Object, Secret

Lookup = Callable[[Key], Object | None]

MOST_HEADERS = 64


class Unusable(Exception):
    def __init__(self, reason: str, message: str) -> None:
        super().__init__(message)
        self.reason = reason


class Referenced:
    """For one object. `keys` is what it has asked for, found or not."""

    def __init__(self, lookup: Lookup, namespace: str, *, is_confined: bool = True) -> None:
        self.keys: list[Key] = []
        self._lookup = lookup
        self._namespace = namespace
        self._is_confined = is_confined

    def users(self, reference: Reference) -> list[str]:
        key, data = self._data("Secret", reference)
        if reference.form == "auth-map":
            lines = [f"{name}:{_text(key, data, name).strip()}" for name in sorted(data)]
        else:
            lines = [line.strip() for line in _text(key, data, "auth").splitlines()]
        if users := [line for line in lines if line and not line.startswith("#")]:
            return users
        raise Unusable("InvalidSecret", f"{key} has no users")

    def ca(self, reference: Reference) -> str:
        key, data = self._data("Secret", reference)
        if "ca.crl" in data:
            raise Unusable("InvalidSecret", f'{key} has a "ca.crl", which cannot be enforced')
        return _text(key, data, "ca.crt")

    def headers(
        self, reference: Reference, field: str, origin: str, notes: list[Note], *, is_text: bool
    ) -> dict[str, str]:
        """Those that the route's `field` takes. With `is_text`, a "$" starts no variable."""
        try:
            key, data = self._data("ConfigMap", reference)
            if len(data) > MOST_HEADERS:
                raise Unusable("InvalidConfigMap", f"{key} has more than {MOST_HEADERS} headers")
        except Unusable as error:
            notes.append(Note("warning", error.reason, origin, f"{error}; no header is set"))
            return {}
        headers = {}
        for name, text in sorted(data.items()):
            value = text.strip().replace("$", "$$") if is_text else text.strip()
            built = build_field(field, {name: value})
            if built.is_sound:
                headers[name] = value
            else:
                # A value may be a token, so it is hidden from the message that quotes it.
                why = built.findings[0].message.replace(quoted(value), "its value")
                message = f"{key}: {quoted(name)} is not set: {why}"
                notes.append(Note("warning", "InvalidConfigMap", origin, message))
        return headers

    def _data(self, kind: str, reference: Reference) -> tuple[Key, Mapping[str, str]]:
        namespace, _, name = reference.name.rpartition("/")
        key = Key(kind, namespace or self._namespace, name)
        if self._is_confined and key.namespace != self._namespace:
            raise Unusable("OtherNamespace", f"{key} is not in the Ingress's own namespace")
        if not key.is_possible:
            raise Unusable(f"Invalid{kind}", f"{quoted(reference.name)} is not a {kind}'s name")
        self.keys.append(key)
        found = self._lookup(key)
        if not isinstance(found, Secret | ConfigMap):
            raise Unusable(f"Missing{kind}", f"there is no {key}")
        return key, found.data


def _text(key: Key, data: Mapping[str, str], name: str) -> str:
    try:
        text = base64.b64decode(data.get(name) or "").decode("utf-8-sig")
    except ValueError:
        raise Unusable("InvalidSecret", f"{key}: {quoted(name)} is not UTF-8 text") from None
    if not text.strip():
        raise Unusable("InvalidSecret", f"{key} has nothing under the key {quoted(name)}")
    return text
