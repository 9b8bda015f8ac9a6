"""What one Ingress asks for, host by host, before any other object is considered."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import NamedTuple

from fairkeel.model.config import ANY_HOST, PathType, Route
from fairkeel.model.field import Field, Report
from fairkeel.model.matching import parse_route_host
from fairkeel.model.problem import quoted
from fairkeel.model.routes import build_route
from fairkeel.sources.kubernetes.notes import Note
from fairkeel.sources.kubernetes.objects import Age, Ingress, IngressPath, Key, Target, TlsEntry
from fairkeel.sources.kubernetes.settings import Annotated, Settings
from fairkeel.sources.yaml_tree import MAX_VALUE_LENGTH

_PATTERN_START = re.compile(r"\.?[*+?]|[(\[{|$\\]")
_SEGMENT_END = ("(/|$)", "($|/)", "$")
_SURELY_PATTERN = re.compile(r"\.[*+]|[(\[|\\]|\$$")
# Both are products of two lists, so a small Ingress could otherwise fill every proxy's memory.
MOST_COPIED_PATHS, MOST_TLS_PAIRS = 1_000, 20_000


class Rank(IntEnum):
    """A lower one wins, whatever the Ingresses' ages."""

    RULE = 0
    FALLBACK = 1  # for a host that the Ingress names; any host, if it has no rules
    LAST_RESORT = 2  # for any host, from an Ingress that has rules


class Claim(NamedTuple):
    rank: Rank
    age: Age
    ingress: Key
    host: str
    path: str
    path_type: PathType
    field: str
    target: Target
    settings: Settings | None  # None closes the route: it gets 503

    @property
    def upstream(self) -> Key:
        """Its Service or, for a closed route, its Ingress."""
        if self.settings and self.target.service:
            return Key("Service", self.ingress.namespace, self.target.service)
        return self.ingress


class Stake(NamedTuple):
    """One Ingress's interest in one host."""

    age: Age
    ingress: Key
    is_named: bool  # otherwise it has only a last resort there
    claims: tuple[Claim, ...]
    tls: tuple[TlsEntry, ...]  # the closest match first


@dataclass(frozen=True, slots=True)
class Draft:
    uid: str
    stakes: Mapping[str, Stake]
    settings: Settings | None
    notes: tuple[Note, ...]
    is_withheld: bool  # no earlier version may stand in for it

    def closed(self) -> "Draft":
        """Its routes stay, or their requests would go on to a wider route with no such guard."""
        stakes = {}
        for host, stake in self.stakes.items():
            if stake.is_named:
                claims = (it for it in stake.claims if it.rank != Rank.LAST_RESORT)
                stakes[host] = stake._replace(
                    claims=tuple(claim._replace(settings=None) for claim in claims)
                )
        return replace(self, stakes=stakes, settings=None)


def wildcard_of(host: str) -> str | None:
    _, dot, rest = host.partition(".")
    return f"*.{rest}" if dot and not host.startswith("*") else None


def draft_of(ingress: Ingress, annotated: Annotated) -> Draft:
    drafter = _Drafter(ingress, annotated)
    stakes = {} if annotated.is_canary else drafter.stakes()
    is_withheld = annotated.is_protected or annotated.is_canary
    return Draft(ingress.uid, stakes, annotated.settings, tuple(drafter.notes), is_withheld)


class _Drafter:
    def __init__(self, ingress: Ingress, annotated: Annotated) -> None:
        self.notes = list(annotated.notes)
        self._ingress = ingress
        self._annotated = annotated
        self._claims: dict[str, list[Claim]] = {}

    def stakes(self) -> dict[str, Stake]:
        ingress = self._ingress
        for rule in ingress.rules:
            if (host := self._host(rule.host, f"{rule.field}.host")) is not None:
                claims = self._claims.setdefault(host, [])
                claims += (claim for path in rule.paths for claim in self._rule(host, path))
        tls = self._tls()
        named = {*self._claims, *tls} if ingress.rules else {ANY_HOST, *tls}
        if ingress.default:
            self._fall_back(ingress.default)
        return {
            host: Stake(
                ingress.age,
                ingress.key,
                host in named,
                tuple(self._claims.get(host, ())),
                tuple(tls.get(host, ())),
            )
            for host in (*self._claims, *tls)
        }

    def _host(self, text: str, field: str) -> str | None:
        try:
            return parse_route_host(text) if text else ANY_HOST
        except ValueError as error:
            self.notes.append(Note("error", "InvalidHost", field, str(error)))
            return None

    def _rule(self, host: str, path: IngressPath) -> Iterator[Claim]:
        self._check(path.target)
        text, report = path.path, Report()
        field, is_cut_midway = f"{path.field}.path", False
        if self._annotated.is_protected and (pattern := _PATTERN_START.search(text)):
            # It was a regular expression to the controller that enforced the protection.
            text, rest = text[: pattern.start()], text[pattern.start() :]
            is_cut_midway = not (text.endswith("/") or rest.startswith(_SEGMENT_END))
        path_type = "Exact" if path.path_type == "Exact" else "Prefix"
        item = Field({"path": text, "pathType": path_type}, report)
        if len(text) > MAX_VALUE_LENGTH:
            item["path"].error(f"{quoted(text)} is longer than {MAX_VALUE_LENGTH:,} characters")
        route = build_route(item, item["defaults"])
        if not report.findings and _SURELY_PATTERN.search(text):
            item["path"].warn("regular expressions are not supported; this matches only itself")
        self.notes += (
            Note(it.severity, "InvalidPath", field, it.message) for it in report.findings
        )
        if item.is_sound:
            yield self._claim(Rank.RULE, replace(route, host=host), field, path.target)
            if is_cut_midway:  # The prefix "/api/v" does not cover "/api/v1".
                above = Route(host=host, path=route.path.rpartition("/")[0] or "/", backend="")
                yield self._claim(Rank.RULE, above, field, path.target)

    def _fall_back(self, default: Target) -> None:
        self._check(default)
        rules = {host: tuple(claims) for host, claims in self._claims.items()}
        # A host's fallback would hide the Ingress's own wider rules, so the host gets copies.
        copied = [
            (host, rules.get(wider, ()))
            for host in rules
            if host
            for wider in (wildcard_of(host) or "*", ANY_HOST)
        ]
        if sum(len(claims) for _, claims in copied) > MOST_COPIED_PATHS:
            message = (
                "not served, as its hosts would need copies of more than "
                f"{MOST_COPIED_PATHS:,} wildcard or hostless paths; split the Ingress"
            )
            self.notes.append(Note("error", "TooLarge", default.field, message))
            return
        for host, claims in copied:
            self._claims[host] += (it._replace(rank=Rank.FALLBACK, host=host) for it in claims)
        for host in {*rules, ANY_HOST}:
            rank = Rank.FALLBACK if host in rules or not self._ingress.rules else Rank.LAST_RESORT
            claim = self._claim(rank, Route(host=host, backend=""), default.field, default)
            self._claims.setdefault(host, []).append(claim)

    def _check(self, target: Target) -> None:
        if not target.service:
            message = "only a Service can be a backend, not a resource"
            self.notes.append(Note("error", "UnsupportedBackend", target.field, message))

    def _claim(self, rank: Rank, route: Route, field: str, target: Target) -> Claim:
        age, key, settings = self._ingress.age, self._ingress.key, self._annotated.settings
        return Claim(
            rank, age, key, route.host, route.path, route.path_type, field, target, settings
        )

    def _tls(self) -> dict[str, list[TlsEntry]]:
        listed = defaultdict(list)
        for entry in self._ingress.tls:
            for text in entry.hosts or (ANY_HOST,):
                if (host := self._host(text, f"{entry.field}.hosts")) is not None:
                    listed[host].append(entry)
        # A certificate's own names claim nothing: anyone can write any name into one.
        unlisted = listed.pop(ANY_HOST, [])
        routed = [host for host in self._claims if host]
        if unlisted and not routed:
            message = "neither this entry nor a rule names a host, so it has no effect"
            self.notes.append(Note("warning", "UnusedCertificate", unlisted[0].field, message))
        for host in routed:
            if entries := listed.get(host) or listed.get(wildcard_of(host) or "*") or unlisted:
                listed[host] = entries
        if sum(map(len, listed.values())) > MOST_TLS_PAIRS:
            message = (
                f"not used, as it makes more than {MOST_TLS_PAIRS:,} pairs of a host and an entry; "
                "list each host in one entry"
            )
            self.notes.append(Note("error", "TooLarge", "spec.tls", message))
            return {}
        return listed
