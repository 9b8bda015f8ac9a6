"""What annotations take from the Secrets and ConfigMaps that they name."""

import base64
import re
from collections.abc import Callable, Mapping

from fairkeel.model.problem import quoted
from fairkeel.sources.kubernetes.annotations import Reference
from fairkeel.sources.kubernetes.fields import build_field
from fairkeel.sources.kubernetes.notes import Note
from fairkeel.sources.kubernetes.objects import ConfigMap, Key, Object, Secret

Lookup = Callable[[Key], Object | None]

MOST_HEADERS = 64

_QUOTED_VARIABLE = re.compile(r'^"\$[^"]+"')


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
        if "ca.crl" not in data:
            return _text(key, data, "ca.crt")
        lists = _text(key, data, "ca.crl")
        if "BEGIN X509 CRL" not in lists:
            raise Unusable("InvalidSecret", f'{key} has no revocation list in PEM under "ca.crl"')
        return f"{_text(key, data, 'ca.crt')}\n{lists}"

    def headers(
        self, reference: Reference, field: str, origin: str, notes: list[Note], *, is_text: bool
    ) -> dict[str, str]:
        """Those that the route's `field` takes. With `is_text`, a "$" starts no variable."""
        try:
            key, headers = self._headers(reference, is_text=is_text)
        except Unusable as error:
            notes.append(Note("warning", error.reason, origin, f"{error}; no header is set"))
            return {}
        for name, value in list(headers.items()):
            if not (why := _fault_of(field, {name: value}, value)):
                continue
            message = f"{key}: {quoted(name)} is not set: {why}"
            notes.append(Note("warning", "InvalidConfigMap", origin, message))
            if field == "requestHeaders" and build_field(field, {name: ""}).is_sound:
                headers[name] = ""  # A backend that trusts it must not get the client's own.
            else:
                del headers[name]
        return headers

    def auth_headers(self, reference: Reference) -> dict[str, str]:
        """All or none: one may tell the service whom to let in."""
        key, headers = self._headers(reference, is_text=False)
        for name, value in headers.items():
            call = {"url": "http://it/", "requestHeaders": {name: value}}
            if why := _fault_of("externalAuth", call, value):
                raise Unusable("InvalidConfigMap", f"{key}: {quoted(name)} cannot be set: {why}")
        return headers

    def _headers(self, reference: Reference, *, is_text: bool) -> tuple[Key, dict[str, str]]:
        key, data = self._data("ConfigMap", reference)
        if len(data) > MOST_HEADERS:
            raise Unusable("InvalidConfigMap", f"{key} has more than {MOST_HEADERS} headers")
        dollar = "$$" if is_text else "$"
        return key, {name: it.strip().replace("$", dollar) for name, it in sorted(data.items())}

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


def _fault_of(field: str, content: object, value: str) -> str:
    """`content` has one header, with that `value`."""
    built = build_field(field, content)
    if built.is_sound:
        return ""
    # A value may be a token, so it is hidden from a message that quotes it, or a part of it.
    message = built.findings[0].message.replace(quoted(value), "its value")
    return _QUOTED_VARIABLE.sub('what follows a "$" in its value', message)


def _text(key: Key, data: Mapping[str, str], name: str) -> str:
    try:
        text = base64.b64decode(data.get(name) or "").decode("utf-8-sig")
    except ValueError:
        raise Unusable("InvalidSecret", f"{key}: {quoted(name)} is not UTF-8 text") from None
    if not text.strip():
        raise Unusable("InvalidSecret", f"{key} has nothing under the key {quoted(name)}")
    return text
