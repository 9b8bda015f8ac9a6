"""All that an Ingress's annotations come to, over the cluster's defaults, whatever its paths."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any, NamedTuple

from fairkeel.model.config import Filter
from fairkeel.model.filters.chain import BUILDERS
from fairkeel.sources.kubernetes.annotations import (
    GUARDS,
    NGINX,
    NOTHING_INHERITED,
    OURS,
    PREFIXES,
    Inherited,
    Reading,
    Reference,
    read_annotations,
)
from fairkeel.sources.kubernetes.fields import build_field, joined
from fairkeel.sources.kubernetes.names import name_of, spare_name
from fairkeel.sources.kubernetes.notes import Note
from fairkeel.sources.kubernetes.objects import Key
from fairkeel.sources.kubernetes.options import Options
from fairkeel.sources.kubernetes.referenced import Lookup, Referenced, Unusable
from fairkeel.sources.kubernetes.settings import Settings, origin_of, read_settings

# Without one of these, requests would be unguarded or go to the wrong place.
_VITAL = GUARDS | {"rewrite", "redirect", "canary"}
_ACCESS = GUARDS - {"httpsRedirect", "redirect"}


@dataclass(frozen=True)
class Heritage:
    """What the old controller's ConfigMap gives every Ingress."""

    inherited: Inherited = NOTHING_INHERITED
    headers: Mapping[str, Mapping[str, str]] = field(default_factory=dict)  # by the route's field


@dataclass(slots=True)
class Annotated:
    reading: Reading
    settings: Settings | None  # None after an error
    spare_settings: Settings | None  # for the Service of `default-backend`
    notes: list[Note]
    closed: str | None  # why
    references: list[Key] = field(default_factory=list)
    fields: dict[str, Any] = field(default_factory=dict)  # those that are valid
    filters: tuple[Filter, ...] = ()
    rewriting: tuple[Filter, ...] = ()  # in place of `filters`, for a path that is rewritten
    is_guarded: bool = False  # by more than every Ingress is

    @property
    def guards(self) -> tuple[Filter, ...]:
        return tuple(it for it in self.filters if it.name in GUARDS)


class _Shared(NamedTuple):
    """What Ingresses with equal annotations have in common."""

    reading: Reading
    settings: Settings | None
    notes: list[Note]
    fields: dict[str, Any]


class AnnotationReader:
    def __init__(self, options: Options, heritage: Heritage, lookup: Lookup) -> None:
        self.heritage = heritage
        self._lookup = lookup
        self._spare = options.default_backend_service
        self._route_defaults = {k: it for k, it in options.defaults.items() if k in BUILDERS}
        self._defaults = {k: it for k, it in options.defaults.items() if k not in BUILDERS}
        self._shared = lru_cache(maxsize=512)(self._read_shared)
        self.plain = Annotated(Reading(), None, None, [], None)
        self.plain = self._read(Key("Ingress", "", ""), {})  # has the ConfigMap's notes

    def read(self, key: Key, annotations: Mapping[str, str]) -> Annotated:
        annotated = self._read(key, annotations)
        annotated.notes = [it for it in annotated.notes if it not in self.plain.notes]
        return annotated

    def _read_shared(self, items: frozenset[tuple[str, str]]) -> _Shared:
        annotations = dict(items)
        reading = read_annotations(annotations, self.heritage.inherited)
        settings, notes = read_settings(reading, annotations, self._defaults)
        fields = dict(reading.route)
        for name, value in self._route_defaults.items():
            if not origin_of(reading, "route", name):
                fields[name] = value
        for name, headers in self.heritage.headers.items():
            _add_headers(fields, name, headers)
            _add_headers(fields, name, reading.route.get(name) or {})
        return _Shared(reading, settings, reading.notes + notes, fields)

    def _read(self, key: Key, annotations: Mapping[str, str]) -> Annotated:
        reading, settings, notes, fields = self._shared(frozenset(annotations.items()))
        settings = settings and settings.within(key.namespace)
        it = Annotated(reading, settings, self.plain.settings, list(notes), reading.closed)
        if reading.canary is not None:  # All else is the main Ingress's.
            self._build(it, "canary", {**reading.canary, "backend": "it"})
            return it

        fields = dict(fields)
        _fill_in(it, fields, Referenced(self._lookup, key.namespace))
        _void_flawed_client_check(it, fields)
        spare = self._spare
        if reading.default_backend:
            spare = Key("Service", key.namespace, reading.default_backend)
            fields["fallback"] = spare_name(spare)
        if spare and fields.get("errorPages"):
            fields["errorPages"] = {**fields["errorPages"], "backend": spare_name(spare)}
        built = [each for name, value in fields.items() for each in self._build(it, name, value)]
        it.is_guarded = bool(it.closed) or any(
            each.name in _ACCESS and each not in self.plain.filters for each in built
        )
        it.filters = joined(built)
        if limit := it.fields.get("rateLimit"):
            named = {"name": name_of(key.namespace, key.name), **limit}
            it.filters = joined(it.filters, rateLimit=named)
        if reading.rewrite_target:
            it.rewriting = joined((*it.filters, *self._rewrite(it)))
        return it

    def _rewrite(self, it: Annotated) -> tuple[Filter, ...]:
        reading = it.reading
        filters = self._build(it, "rewrite", reading.rewrite_target, NGINX + "rewrite-target")
        if not reading.forwarded_prefix:
            return filters
        fields = dict(it.fields)
        _add_headers(fields, "requestHeaders", {"X-Forwarded-Prefix": reading.forwarded_prefix})
        built = build_field("requestHeaders", fields["requestHeaders"])
        for each in built.findings:
            note = Note("warning", "InvalidAnnotation", NGINX + "x-forwarded-prefix", each.message)
            it.notes.append(note)
        return filters + built.filters

    def _build(
        self, it: Annotated, name: str, value: object, origin: str = ""
    ) -> tuple[Filter, ...]:
        built = build_field(name, value)
        group = () if name == "canary" else ("route",)
        for finding in built.findings:
            place = origin or origin_of(it.reading, *group, *finding.path) or name
            is_vital = finding.severity == "error" and name in _VITAL
            is_refused = is_vital or (finding.severity == "error" and place.startswith(OURS))
            is_dropped = finding.severity == "error" and not is_refused
            message = finding.message + ("; it is left at its default" if is_dropped else "")
            reason = "InvalidAnnotation" if place.startswith(PREFIXES) else "InvalidSetting"
            if finding.path[1:2] in (("users",), ("ca",)) and it.references:
                reason, place = "InvalidSecret", NGINX + _SECRETS[name]
            it.notes.append(Note("error" if is_refused else "warning", reason, place, message))
            if is_refused and not is_vital:
                it.settings = None  # as for any bad annotation of ours
            if is_vital:
                it.closed = it.closed or f"{place}: {finding.message}"
        if not built.is_sound and name not in _VITAL and name in self.plain.fields:
            value = self.plain.fields[name]
            built = build_field(name, value)
        if built.is_sound:
            it.fields[name] = value
        return built.filters


_SECRETS = {"basicAuth": "auth-secret", "clientCertificate": "auth-tls-secret"}


def _fill_in(it: Annotated, fields: dict[str, Any], referenced: Referenced) -> None:
    """Adds what other objects hold."""
    reading, it.references = it.reading, referenced.keys
    for name, part, reference, read in (
        ("basicAuth", "users", reading.basic_auth, referenced.users),
        ("clientCertificate", "ca", reading.client_ca, referenced.ca),
    ):
        try:
            if reference:
                fields[name] = {**(reading.route.get(name) or {}), part: read(reference)}
        except Unusable as error:
            fields.pop(name, None)
            _close(it, _SECRETS[name], error)
    if reference := reading.response_headers:
        name, origin = "responseHeaders", NGINX + "custom-headers"
        headers = referenced.headers(reference, name, origin, it.notes, is_text=True)
        _add_headers(fields, name, headers)
    if (reference := reading.auth_headers) and fields.get("externalAuth"):
        fields["externalAuth"] = auth = dict(fields["externalAuth"])
        try:
            _add_headers(auth, "requestHeaders", referenced.auth_headers(reference))
        except Unusable as error:
            _close(it, "auth-proxy-set-headers", error)


def _close(it: Annotated, annotation: str, error: Unusable) -> None:
    it.notes.append(Note("error", error.reason, NGINX + annotation, str(error)))
    it.closed = it.closed or str(error)


def _void_flawed_client_check(it: Annotated, fields: dict[str, Any]) -> None:
    """It guards the whole host, whose other Ingresses must not get what is left of it."""
    errors = (note for note in it.reading.notes if note.severity == "error")
    is_flawed = any(note.field.startswith(NGINX + "auth-tls-") for note in errors)
    if is_flawed and fields.get("clientCertificate") is not False:
        fields.pop("clientCertificate", None)
        it.reading = replace(it.reading, client_ca=it.reading.client_ca or Reference(""))


def _add_headers(fields: dict[str, Any], name: str, headers: Mapping[str, str]) -> None:
    if headers:
        replaced = {header.lower() for header in headers}
        old = fields.get(name) or {}
        fields[name] = {k: v for k, v in old.items() if k.lower() not in replaced} | {**headers}
